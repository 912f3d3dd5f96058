/* `batch`: runs each line of a file as a job, and lists those that failed. It asks the head for its
 * hosts, to count the slots. Then it keeps a few more Submits than that under way, and sends
 * another for each Ended. */
#include <unistd.h>

#include "base/containers.h"
#include "base/loop.h"
#include "base/text.h"
#include "client/commands.h"
#include "client/follow.h"
#include "client/session.h"
#include "model/signals.h"

enum {
    /* Jobs are sent only a little ahead of the slots, so that a long file costs the DVM nothing. */
    AHEAD_OF_SLOTS = 32,
    MAX_BACKLOG = 2 << 20,
    REDRAW_MS = 100,
    BAR_WIDTH = 30,
};

static struct {
    struct batch *file;
    const Format *format;
    size_t window, sent, ended;
    struct {
        uint32_t key;
        size_t value;
    } * index_of; /* the jobs that are under way */
    uint8_t *statuses;
    size_t failed;
    Kill halt; /* for the jobs whose Submit has no reply yet */
    struct loop_event *redraw;
} batch;

static void draw_progress(void *context)
{
    static const char full[BAR_WIDTH + 1] = "##############################";
    size_t total = batch.file->n_entries;
    char *line = NULL;
    text_append(&line, "[%-*.*s] %zu/%zu", BAR_WIDTH, (int)(batch.ended * BAR_WIDTH / total), full,
                batch.ended, total);
    if (batch.failed)
        text_append(&line, ", %zu failed", batch.failed);
    follow_show_status(line);
    arrfree(line);
}

static frame_handler take_reply;

static void submit(size_t index)
{
    struct arena arena = {0};
    JobSpec *job = batch.file->job(batch.file, index, &arena);
    complete_context(job->context, batch.format, true);
    session_request(
        (struct request){PB(submit, .spec = job, .watcher = FIRST_WATCHER, .queued = true), NULL,
                         take_reply, &batch.statuses[index]});
    arena_clear(&arena);
}

/* The status is that of the first line that failed. */
static void summarize(void)
{
    size_t total = batch.file->n_entries;
    int status = 0;
    if (batch.halt.signal) {
        if (!batch.halt.status)
            follow_say("interrupted: %zu of %zu jobs succeeded", batch.ended - batch.failed, total);
        follow_end(STATUS_SIGNAL_BASE + (int)batch.halt.signal);
        return;
    }
    if (batch.failed)
        follow_say("%zu of %zu job%s failed:", batch.failed, total, text_plural(total));
    for (size_t i = 0; batch.failed && i < total; i++) {
        if (!batch.statuses[i])
            continue;
        follow_say("%s: line %u: status %u: %s", batch.file->file, batch.file->entries[i].line,
                   batch.statuses[i], batch.file->entries[i].text);
        status = status ? status : batch.statuses[i];
    }
    follow_end(status);
}

static void advance(void)
{
    if (!batch.window)
        return;
    while (!batch.halt.signal && batch.sent < batch.file->n_entries &&
           batch.sent - batch.ended < batch.window && follow_backlog() < MAX_BACKLOG)
        submit(batch.sent++);
    if (batch.ended == (batch.halt.signal ? batch.sent : batch.file->n_entries))
        summarize();
    else if (batch.redraw && !loop_event_is_on(batch.redraw))
        loop_event_after(batch.redraw, REDRAW_MS);
}

static void note_end(size_t index, uint32_t status)
{
    batch.statuses[index] = (uint8_t)status;
    batch.failed += status != 0;
    batch.ended++;
    advance();
}

static void kill_job(uint32_t job, Kill kill)
{
    kill.job = job;
    session_send(&kill);
}

static void take_reply(void *status, struct frame *frame)
{
    size_t index = (size_t)((uint8_t *)status - batch.statuses);
    struct error error;
    if (frame_is_error(frame, &error)) {
        follow_say("%s: line %u: %s", batch.file->file, batch.file->entries[index].line,
                   error.text);
        note_end(index, (uint32_t)error.status);
        return;
    }
    hmput(batch.index_of, frame->envelope->reply->job, index);
    if (batch.halt.signal)
        kill_job(frame->envelope->reply->job, batch.halt);
}

static void take_hosts(void *context, struct frame *frame)
{
    struct error error;
    if (frame_is_error(frame, &error)) {
        follow_fail(&error);
        return;
    }
    batch.window = AHEAD_OF_SLOTS;
    for (size_t i = 0; i < frame->envelope->host_list->n_hosts; i++)
        batch.window += frame->envelope->host_list->hosts[i]->slots;
    advance();
}

static void on_frame(struct frame *frame)
{
    if (frame->envelope->body_case == ENVELOPE__BODY_ENDED) {
        const Ended *ended = frame->envelope->ended;
        size_t index = hmget(batch.index_of, ended->job);
        (void)hmdel(batch.index_of, ended->job);
        note_end(index, ended->status);
    }
}

static bool kill_all(Kill *kill)
{
    if (signal_ends_job((int)kill->signal) && !batch.halt.signal)
        batch.halt = *kill;
    for (ptrdiff_t i = 0; i < hmlen(batch.index_of); i++)
        kill_job(batch.index_of[i].key, *kill);
    return batch.sent > batch.ended;
}

int command_batch(struct invocation *invocation, struct batch *file)
{
    static const struct follower follower = {on_frame, kill_all, advance};
    struct error error;
    if (!invocation->dvm_name)
        session_create(invocation->dvm);
    else if (!session_join(invocation->dvm_name, false, &error))
        return error_report(&error);
    batch.file = file;
    batch.format = invocation->format;
    batch.statuses = ARENA_ARRAY(&invocation->arena, uint8_t, file->n_entries);
    if (isatty(STDERR_FILENO) && !invocation->format->quiet && !text_given(getenv("NO_COLOR")))
        batch.redraw = loop_timer(draw_progress, NULL);
    if (invocation->flags.verbose)
        session_trace();
    session_request((struct request){PB(list_hosts), NULL, take_hosts});
    return follow(invocation->format, &follower);
}
