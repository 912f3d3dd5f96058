#include "head/stopping.h"

#include "head/ending.h"
#include "head/head.h"
#include "head/life.h"
#include "head/queue.h"
#include "head/routing.h"
#include "head/signalling.h"
#include "tree/router.h"

enum {
    /* For a host that is silent but not yet lost, and for a watcher that does not read. */
    PATIENCE_MS = 2000
};

static struct {
    struct trigger *deadline, *check;
    bool jobs_gone, at_rest;
    struct frame **requests;
    void (*done)(void);
} stop;

/* NULL if there is no such job. The caller frees it. */
static char *name_unwritten_output(void)
{
    uint32_t *ids = job_ids(false), first = 0, count = 0;
    FOR_EACH (id, ids) {
        const struct job *job = job_find(*id);
        if (!job->parent && job->family->awaits_owner && job->family->owner->unconsumed && !count++)
            first = *id;
    }
    arrfree(ids);
    return count ? xprintf("the output of job %u%s is not all written, and is dropped if its file "
                           "stays stalled",
                           first, count > 1 ? " and others" : "")
                 : NULL;
}

static void come_to_rest(void *context)
{
    char *warning = name_unwritten_output();
    stop.at_rest = true;
    trigger_enable(stop.deadline, false);
    FOR_EACH (request, stop.requests) {
        answer(*request, PB(reply, .text = warning));
        frame_release(*request);
    }
    arrfree(stop.requests);
    free(warning);
    void (*done)(void) = stop.done;
    stop.done = NULL;
    if (done)
        done();
}

static void check(void *context)
{
    if (!stop.at_rest && jobs_unconcluded())
        return;
    if (stop.at_rest || !watchers_are_behind())
        come_to_rest(NULL);
    else if (!stop.jobs_gone)
        trigger_after(stop.deadline, PATIENCE_MS);
    stop.jobs_gone = true;
}

void stopping_check(void)
{
    if (stop.check)
        trigger_soon(stop.check);
}

/* Returns the longest grace time among the jobs. */
static uint32_t end_all_jobs(bool hastily)
{
    uint32_t *ids = job_ids(false), grace_ms = 0;
    FOR_EACH (id, ids) {
        struct job *job = job_find(*id);
        if (!job || !job->run)
            continue;
        grace_ms = MAX(grace_ms, job->run->spec->context->grace_ms);
        if (!job->family->root->family_status)
            job_fail(job, STATUS_SIGNAL_BASE + SIGTERM,
                     "job %u was ended because its DVM is stopping", job->id);
        if (hastily)
            family_end_hastily(job);
        else if (job->run->next_signal != SIGKILL)
            job_signal(job, SIGTERM);
    }
    arrfree(ids);
    return hastily ? MIN(grace_ms, HASTY_GRACE_MS) : grace_ms;
}

static void begin(bool hastily)
{
    if (!stop.check) {
        stop.check = trigger_timer(check, NULL);
        stop.deadline = trigger_timer(come_to_rest, NULL);
        queue_close();
        routing_stop_waiting();
        life_on_conclusion(stopping_check);
        trigger_after(stop.deadline, end_all_jobs(hastily) + PATIENCE_MS);
    }
    stopping_check();
}

void stopping_take_stop(struct frame *request)
{
    size_t jobs = jobs_unconcluded();
    if (jobs && !request->envelope->stop->force && !stop.check) {
        refuse(request, STATUS_FAILURE, "%zu job%s not ended; `brood stop --force` ends %s", jobs,
               jobs == 1 ? " has" : "s have", jobs == 1 ? "it" : "them");
        return;
    }
    arrput(stop.requests, frame_hold(request));
    begin(false);
}

void head_wind_down(bool hastily, void (*done)(void))
{
    stop.done = done;
    begin(hastily);
}
