#include "output/turns.h"

#include "base/containers.h"
#include "output/assembler.h"

static bool owns_line(const struct turns *turns, const Output *output)
{
    return output->job == turns->job && output->rank == turns->rank &&
           output->channel != CHANNEL__NOTICE;
}

static bool may_write(const struct turns *turns, const struct frame *frame)
{
    return !turns->line_open || turns->abandoned || owns_line(turns, frame->envelope->output);
}

static void end_line(struct turns *turns)
{
    turns->write(turns->context, NULL, false);
    turns->line_open = false;
}

static void write_frame(struct turns *turns, const struct frame *frame)
{
    const Output *output = frame->envelope->output;
    const struct blob *bytes = frame->letter.bulk;
    if (bytes) {
        if (turns->line_open && !owns_line(turns, output))
            end_line(turns);
        turns->write(turns->context, frame, !turns->line_open);
        bool was_overlong = turns->line_open && turns->overlong;
        turns->line_open = bytes->data[bytes->length - 1] != '\n';
        turns->overlong = was_overlong || bytes->length > MAX_LINE;
        turns->abandoned = false;
        turns->job = output->job;
        turns->rank = output->rank;
        turns->channel = output->channel;
    }
    if (output->last && owns_line(turns, output) && output->channel == turns->channel)
        turns->abandoned = true;
}

static uint64_t cost_of(const struct frame *frame)
{
    return output_cost(blob_length(frame->letter.bulk));
}

/* One pass over the waiters. It stops writing where a line closes behind somebody who was passed
 * over, since that one is first now. Returns whether another pass is due. */
static bool serve_once(struct turns *turns)
{
    size_t kept = 0;
    bool again = false;
    FOR_EACH (waiter, turns->waiting) {
        if (again || !may_write(turns, waiter->frame)) {
            turns->waiting[kept++] = *waiter;
            continue;
        }
        write_frame(turns, waiter->frame);
        turns->waiting_cost -= cost_of(waiter->frame);
        frame_release(waiter->frame);
        again = kept && (!turns->line_open || turns->abandoned);
    }
    if (kept)
        arrsetlen(turns->waiting, kept);
    else
        arrfree(turns->waiting);
    return again;
}

static void serve_waiters(struct turns *turns)
{
    while (serve_once(turns))
        ;
}

void turns_put(struct turns *turns, struct frame *frame, uint64_t now)
{
    if (!may_write(turns, frame)) {
        arrput(turns->waiting, ((struct waiter){frame_hold(frame), now}));
        turns->waiting_cost += cost_of(frame);
        return;
    }
    write_frame(turns, frame);
    if (!turns->line_open || turns->abandoned)
        serve_waiters(turns);
}

uint64_t turns_deadline(const struct turns *turns)
{
    /* Writers of bytes without newlines would otherwise stop each other for a second in turn. */
    if (turns->overlong && turns->waiting_cost > WAITING_ALLOWANCE)
        return 0;
    return turns->waiting ? turns->waiting[0].since + LONGEST_WAIT_MS : UINT64_MAX;
}

void turns_expire(struct turns *turns, uint64_t now)
{
    while (turns->waiting && turns_deadline(turns) <= now) {
        /* The newline is written only when somebody has bytes to put behind it. */
        turns->abandoned = true;
        serve_waiters(turns);
    }
}

void turns_finish(struct turns *turns)
{
    turns_expire(turns, UINT64_MAX);
}
