#include "node/ending.h"

#include <sys/wait.h>

#include "node/core_stack.h"
#include "node/crlf.h"
#include "node/jobs.h"
#include "node/leftovers.h"
#include "node/output_send.h"
#include "node/pmi_port.h"
#include "node/rank_output.h"
#include "node/rank_stdin.h"
#include "node/rank_terminal.h"
#include "node/reports.h"
#include "node/torch.h"
#include "pmi/server.h"
#include "process/child.h"
#include "process/orphans.h"
#include "topology/binder.h"

enum {
    /* A process that inherited a rank's stdout gets this long before it counts as a leftover. */
    LINGER_MS = 500,
    /* It gets longer while it waits for a slow reader, unless it writes this much. */
    LINGER_BYTES = 4 << 20,
};

static void report_exit(struct rank *rank, int wait_status, const char *hint)
{
    struct local_job *job = rank->job;
    bool signalled = WIFSIGNALED(wait_status);
    int code = signalled ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    rank->status = (uint32_t)(signalled ? STATUS_SIGNAL_BASE + code : code);
    /* The survivors cannot wait for the head to find out whether PMI's finalize was skipped. */
    bool unfinalized = rank->stage == STAGE__IN_PMIX ||
                       (rank->stage == STAGE__IN_PMI && job->context->survives_deaths);
    if (code || (unfinalized && !job->ending_signal))
        rank_report(rank, signalled ? CAUSE__SIGNALLED : CAUSE__EXITED, code, hint);
    if (rank->stage == STAGE__BEFORE_INIT && !job->told_exited_before_init) {
        job->told_exited_before_init = true;
        if (job->launch->spec->parent_waits)
            rank_output_drain(rank);
        tell_head(job->node,
                  PB(milestone, .job = job->id, .exited_before_init = true, .rank = rank->number));
    }
    if (rank->stage == STAGE__IN_PMI && !code && !unfinalized && !job->told_unfinalized) {
        job->told_unfinalized = true;
        tell_head(job->node,
                  PB(milestone, .job = job->id, .unfinalized = true, .rank = rank->number));
    }
    if (signalled && WCOREDUMP(wait_status))
        core_stack_report(rank);
    job->running--;
    local_job_check_end(job);
}

void rank_exited(void *context, int wait_status)
{
    struct rank *rank = context;
    struct local_job *job = rank->job;
    rank->exited = true;
    process_usage_add(&job->usage, child_usage(rank->child));
    rank->child = NULL;
    rank_free_slot(rank);
    pmi_rank_exited(job->pmi, rank_local(rank));
    rank_stdin_close(rank);
    rank_terminal_close(rank);
    crlf_check(rank, wait_status, report_exit);
}

static void on_lingered(void *context)
{
    struct local_job *job = context;
    job->lingered |= !arrlen(job->paused) || job->bytes_after_exit > LINGER_BYTES;
    loop_event_after(job->linger, LINGER_MS);
    local_job_check_end(job);
}

static bool may_finish(struct local_job *job)
{
    if (!local_job_ranks_are_done(job) || job->reads_core)
        return false;
    if (job->open_outputs && !job->linger) {
        job->linger = loop_timer(on_lingered, job);
        loop_event_after(job->linger, LINGER_MS);
    }
    return !job->open_outputs || job->lingered || job->ending_signal;
}

/* One whose job has finished here goes with any other. */
static bool is_left_by(const struct local_job *job, const struct orphan *orphan)
{
    return leftovers_include(job, orphan) ||
           (orphan->job != NO_JOB && !local_job_find(job->node, orphan->job));
}

void orphan_exited(void *context, pid_t pid, struct process_usage usage)
{
    const struct node *node = context;
    struct orphan orphan = {pid, orphans_job_of(pid)};
    FOR_EACH (job, node->jobs)
        if (leftovers_include(*job, &orphan))
            process_usage_add(&(*job)->usage, usage);
}

static void mention_unmarked(struct local_job *job, pid_t pid)
{
    if (pid <= job->node->newest_unmarked)
        return;
    job->node->newest_unmarked = pid;
    local_job_notice(job,
                     "cannot tell which job has left process %d, as its limits hold no mark; it "
                     "will be ended with the last job here",
                     pid);
}

/* Returns whether the job has any. */
static bool handle_orphans(struct local_job *job, const struct orphan *orphans)
{
    pid_t *own = NULL;
    FOR_EACH (orphan, orphans) {
        if (is_left_by(job, orphan))
            arrput(own, orphan->pid);
        else if (orphan->job == NO_JOB)
            mention_unmarked(job, orphan->pid);
    }
    if (own)
        leftovers_review(job, own);
    return own;
}

static void finish(struct local_job *job)
{
    struct node *node = job->node;
    Usage *usage =
        PB(usage, .cpu_us = job->usage.cpu_us, .max_rss_bytes = job->usage.max_rss_bytes);
    tell_head(node,
              PB(finished, .job = job->id, .known_to_pmix = job->known_to_pmix, .usage = usage));
    size_t index = 0;
    while (node->jobs[index] != job)
        index++;
    arrdel(node->jobs, index);
    pmi_port_close(job->pmi_port);
    leftovers_forget(job);
    torch_forget(job);
    pmi_job_destroy(job->pmi);
    binding_destroy(job->binding);
    loop_event_destroy(job->prompt_timer);
    loop_event_destroy(job->linger);
    arrfree(job->paused);
    arrfree(job->inputs);
    frame_release(job->frame);
    arena_clear(&job->arena);
    free(job);
    if (!arrlen(node->jobs) && node->drained)
        loop_event_after(node->drained, 0);
}

void ending_check_jobs(void *context)
{
    struct node *node = context;
    struct orphan *orphans = NULL;
    bool listed = false;
    for (ptrdiff_t i = arrlen(node->jobs) - 1; i >= 0; i--) {
        struct local_job *job = node->jobs[i];
        if (!may_finish(job))
            continue;
        if (!listed)
            orphans = orphans_list(child_is_known);
        listed = true;
        if (handle_orphans(job, orphans))
            continue;
        if (job->lingered)
            rank_output_close_idle(job);
        if (!job->open_outputs)
            finish(job);
    }
    arrfree(orphans);
}
