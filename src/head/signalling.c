#include "head/signalling.h"

#include <signal.h>

#include "head/life.h"
#include "head/queue.h"
#include "model/signals.h"

static void escalate(void *context)
{
    struct job *job = context;
    job_signal(job, job->run->next_signal);
}

static void signal_later(struct job *job, int signal, uint32_t delay_ms)
{
    struct run *run = job->run;
    job->state = JOB_STATE__ENDING;
    if (!run->escalation)
        run->escalation = trigger_timer(escalate, job);
    run->next_signal = signal;
    trigger_after(run->escalation, delay_ms);
}

void job_signal(struct job *job, int signal)
{
    bool ends = signal_ends_job(signal);
    if (job->state == JOB_STATE__QUEUED) {
        if (!ends)
            return;
        job_record_status(job, (uint32_t)(STATUS_SIGNAL_BASE + signal));
        queue_remove(job);
        queue_wake();
        job_end(job);
        return;
    }
    job_tell_nodes(job, 0, PB(kill, .job = job->id, .signal = (uint32_t)signal), NULL);
    if (ends && job->run->next_signal != SIGKILL)
        signal_later(job, SIGKILL, job->run->spec->context->grace_ms);
}

void family_signal(struct job *top, int signal)
{
    uint32_t *ids = job_ids_below(top);
    FOR_EACH (id, ids)
        job_signal(job_find(*id), signal);
    arrfree(ids);
}

void family_end_hastily(struct job *top)
{
    uint32_t *ids = job_ids_below(top);
    FOR_EACH (id, ids) {
        struct job *job = job_find(*id);
        if (job->run->next_signal != SIGKILL)
            job_signal(job, SIGTERM);
        if (job->run && job->run->spec->context->grace_ms > HASTY_GRACE_MS)
            signal_later(job, SIGKILL, HASTY_GRACE_MS);
    }
    arrfree(ids);
}

void job_put_down(struct job *job, uint32_t status, uint32_t delay_ms)
{
    if (!job->run->stillborn)
        job_record_status(job, status);
    if (!delay_ms && job->run->next_signal != SIGKILL)
        job_signal(job, SIGTERM);
    else if (job->state != JOB_STATE__ENDING)
        signal_later(job, SIGTERM, delay_ms);
}
