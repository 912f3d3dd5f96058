/* `attach` and `wait`. */
#include "client/commands.h"
#include "client/follow.h"
#include "client/session.h"
#include "client/writer.h"
#include "model/inheritance.h"

static struct {
    size_t count, ended;
    uint32_t *statuses;
    bool wants_output;
} watched;

/* The status is that of the first job named that failed. */
static void on_frame(struct frame *frame)
{
    struct error error;
    if (frame_is_refusal(frame, &error))
        follow_fail(&error);
    if (frame->envelope->body_case != ENVELOPE__BODY_ENDED)
        return;
    const Ended *ended = frame->envelope->ended;
    if (ended->forgotten && (ended->status || watched.wants_output))
        writer_say("job %u ended with status %u, too long ago for its output to be kept",
                   ended->job, ended->status);
    watched.statuses[ended->watcher - FIRST_WATCHER] = ended->status;
    if (++watched.ended < watched.count)
        return;
    size_t first = 0;
    while (first + 1 < watched.count && !watched.statuses[first])
        first++;
    follow_end((int)watched.statuses[first]);
}

static int watch(struct invocation *invocation, uint32_t channels)
{
    static const struct follower follower = {on_frame};
    struct error error;
    uint32_t *jobs;
    if (!session_join_for_jobs(invocation, true, &jobs, &error))
        return error_report(&error);
    watched.count = invocation->operand_count;
    watched.wants_output = channels != CHANNEL__NOTICE;
    watched.statuses = ARENA_ARRAY(&invocation->arena, uint32_t, watched.count);
    for (uint32_t i = 0; i < watched.count; i++)
        session_send(
            &(struct letter){.to = HEAD,
                             .tag = i + 1,
                             .body = PB(watch, .watcher = FIRST_WATCHER + i, .job = jobs[i],
                                        .channels = channels, .replay = !invocation->only_new)});
    writer_set_root(jobs[0]);
    return follow(invocation->format, &follower);
}

int command_attach(struct invocation *invocation)
{
    return watch(invocation, ALL_CHANNELS);
}

int command_wait(struct invocation *invocation)
{
    return watch(invocation, CHANNEL__NOTICE);
}
