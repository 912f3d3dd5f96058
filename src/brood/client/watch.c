/* `attach`, `wait` and `events`. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/loop.h"
#include "client/commands.h"
#include "client/follow.h"
#include "client/job_operands.h"
#include "client/session.h"
#include "model/inheritance.h"

static struct {
    size_t count, ended;
    uint32_t *statuses;
    uint32_t channels;
} watched;

static void on_reply(void *context, struct frame *frame)
{
    struct error error;
    if (frame_is_error(frame, &error))
        follow_fail(&error);
}

static void explain_forgotten(const Ended *ended)
{
    if (watched.channels == CHANNEL__EVENTS)
        printf("{\"time\":%.6f,\"job\":%u,\"event\":\"ended\",\"status\":%u}\n",
               (double)clock_wall_us() / 1e6, ended->job, ended->status);
    else if (ended->status || watched.channels != CHANNEL__NOTICE)
        follow_say("job %u ended with status %u, too long ago for its output to be kept",
                   ended->job, ended->status);
}

/* The status is that of the first job named that failed. */
static void on_frame(struct frame *frame)
{
    const Ended *ended = frame->envelope->ended;
    if (frame->envelope->body_case != ENVELOPE__BODY_ENDED || !ended->family)
        return;
    if (ended->forgotten)
        explain_forgotten(ended);
    watched.statuses[ended->watcher - FIRST_WATCHER] =
        watched.channels == CHANNEL__EVENTS ? 0 : ended->status;
    if (++watched.ended < watched.count)
        return;
    size_t first = 0;
    while (first + 1 < watched.count && !watched.statuses[first])
        first++;
    follow_end((int)watched.statuses[first]);
}

static int watch(struct invocation *invocation, uint32_t channels)
{
    struct error error;
    uint32_t *jobs;
    if (!job_operands_read(invocation, &jobs, &error))
        return error_report(&error);
    /* Without an operand, job 0 stands for all, and the watch lasts as long as the DVM. */
    struct follower follower = {on_frame, .ends_with_dvm = !invocation->operand_count};
    jobs = invocation->operand_count ? jobs : ARENA_ARRAY(&invocation->arena, uint32_t, 1);
    watched.count = MAX(invocation->operand_count, 1);
    watched.channels = channels;
    watched.statuses = ARENA_ARRAY(&invocation->arena, uint32_t, watched.count);
    for (uint32_t i = 0; i < watched.count; i++)
        session_request(
            (struct request){PB(watch, .watcher = FIRST_WATCHER + i, .job = jobs[i],
                                .channels = channels, .replay = !invocation->flags.only_new),
                             NULL, on_reply});
    follow_set_root(jobs[0]);
    return follow(invocation->format, &follower);
}

int command_attach(struct invocation *invocation)
{
    return watch(invocation, ALL_CHANNELS);
}

static int wait_for_all(const struct invocation *invocation)
{
    struct error error;
    const WaitAll *request = PB(wait_all, .own_namespace = getenv("PMIX_NAMESPACE"),
                                .only_new = invocation->flags.only_new);
    return session_join(invocation->dvm_name, true, &error) && session_call(HEAD, request, &error)
               ? 0
               : error_report(&error);
}

int command_wait(struct invocation *invocation)
{
    return invocation->flags.all ? wait_for_all(invocation) : watch(invocation, CHANNEL__NOTICE);
}

int command_events(struct invocation *invocation)
{
    return watch(invocation, CHANNEL__EVENTS);
}
