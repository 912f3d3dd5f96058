#include "output/line_arbiter.h"

#include "base/containers.h"
#include "output/assembler.h"

static bool owns_line(const struct line_arbiter *arbiter, const Output *output)
{
    return output->job == arbiter->job && output->rank == arbiter->rank &&
           output->channel != CHANNEL__NOTICE;
}

static bool may_write(const struct line_arbiter *arbiter, const struct frame *frame)
{
    return !arbiter->line_open || arbiter->abandoned || owns_line(arbiter, frame->envelope->output);
}

static void end_line(struct line_arbiter *arbiter)
{
    arbiter->write(arbiter->context, NULL, false);
    arbiter->line_open = false;
}

static void write_frame(struct line_arbiter *arbiter, const struct frame *frame)
{
    const Output *output = frame->envelope->output;
    const struct blob *bytes = frame->message.payload;
    if (bytes) {
        if (arbiter->line_open && !owns_line(arbiter, output))
            end_line(arbiter);
        arbiter->write(arbiter->context, frame, !arbiter->line_open);
        bool was_overlong = arbiter->line_open && arbiter->overlong;
        arbiter->line_open = bytes->data[bytes->length - 1] != '\n';
        arbiter->overlong = was_overlong || bytes->length > MAX_LINE;
        arbiter->abandoned = false;
        arbiter->job = output->job;
        arbiter->rank = output->rank;
        arbiter->channel = output->channel;
    }
    if (output->last && owns_line(arbiter, output) && output->channel == arbiter->channel)
        arbiter->abandoned = true;
}

static uint64_t cost_of(const struct frame *frame)
{
    return output_cost(blob_length(frame->message.payload));
}

/* One pass over the waiters. It stops writing where a line closes behind somebody who was passed
 * over, since that one is first now. Returns whether another pass is due. */
static bool serve_once(struct line_arbiter *arbiter)
{
    size_t kept = 0;
    bool again = false;
    FOR_EACH (waiter, arbiter->waiting) {
        if (again || !may_write(arbiter, waiter->frame)) {
            arbiter->waiting[kept++] = *waiter;
            continue;
        }
        write_frame(arbiter, waiter->frame);
        arbiter->waiting_cost -= cost_of(waiter->frame);
        frame_release(waiter->frame);
        again = kept && (!arbiter->line_open || arbiter->abandoned);
    }
    if (kept)
        arrsetlen(arbiter->waiting, kept);
    else
        arrfree(arbiter->waiting);
    return again;
}

static void serve_waiters(struct line_arbiter *arbiter)
{
    while (serve_once(arbiter))
        ;
}

void arbiter_put(struct line_arbiter *arbiter, struct frame *frame, uint64_t now)
{
    if (!may_write(arbiter, frame)) {
        arrput(arbiter->waiting, ((struct waiter){frame_hold(frame), now}));
        arbiter->waiting_cost += cost_of(frame);
        return;
    }
    write_frame(arbiter, frame);
    if (!arbiter->line_open || arbiter->abandoned)
        serve_waiters(arbiter);
}

uint64_t arbiter_deadline(const struct line_arbiter *arbiter)
{
    /* Writers of bytes without newlines would otherwise stop each other for a second in turn. */
    if (arbiter->overlong && arbiter->waiting_cost > WAITING_ALLOWANCE)
        return 0;
    return arbiter->waiting ? arbiter->waiting[0].since + LONGEST_WAIT_MS : UINT64_MAX;
}

void arbiter_expire(struct line_arbiter *arbiter, uint64_t now)
{
    while (arbiter->waiting && arbiter_deadline(arbiter) <= now) {
        /* The newline is written only when somebody has bytes to put behind it. */
        arbiter->abandoned = true;
        serve_waiters(arbiter);
    }
}
