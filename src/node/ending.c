/* How ranks end, and how a job is seen off this daemon: once its ranks have exited, their output
 * has been read and their orphans are dead. What a failure means is for the head to decide. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "model/signals.h"
#include "node/job.h"
#include "node/node.h"
#include "pmi/server.h"
#include "process/child.h"
#include "process/orphans.h"

enum {
    /* A process that a rank left with its stdout gets this long before it counts as a leftover...
     */
    LINGER_MS = 500,
    /* ...and longer while it is the reader who keeps it waiting, unless it writes this much. */
    LINGER_BYTES = 4 << 20,
};

void rank_report(struct rank *rank, Cause cause, int code, const char *text)
{
    struct local_job *job = rank->job;
    bool severe = rank->stage == STAGE__IN_PMI || rank->stage == STAGE__IN_PMIX;
    bool *told = rank->aborted ? &job->told_abort
                 : severe      ? &job->told_severe_failure
                               : &job->told_failure;
    if (*told)
        return;
    *told = job->told_failure = true;
    outlets_drain(rank);
    tell_head(PB(rank_failed, .job = job->id, .rank = rank->number, .cause = cause, .code = code,
                 .stage = rank->stage, .text = (char *)text));
}

void rank_reached(struct rank *rank, Stage stage)
{
    rank->stage = stage;
    if (!rank->job->told_joined)
        tell_head(PB(milestone, .job = rank->job->id, .joined = true));
    rank->job->told_joined = true;
}

void rank_aborted(struct rank *rank, int code, const char *text)
{
    /* MPICH's MPI_Abort would return into the program. But if the rank died before the head has
     * heard of it, its peers might fail and be heard first: so it stands still until the job ends.
     */
    rank->aborted = true;
    if (rank->child)
        child_signal(rank->child, rank->job->ending_signal ? SIGKILL : SIGSTOP);
    rank_report(rank, CAUSE__ABORTED, code, text);
}

void rank_exited(void *context, int wait_status)
{
    struct rank *rank = context;
    struct local_job *job = rank->job;
    rank->exited = true;
    rank->child = NULL;
    rank_free_slot(rank);
    pmi_rank_exited(job->pmi, rank_local(rank));
    inlet_close(rank);
    bool signalled = WIFSIGNALED(wait_status);
    int code = signalled ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    rank->status = (uint32_t)(signalled ? STATUS_SIGNAL_BASE + code : code);
    if (code || (rank->stage == STAGE__IN_PMIX && !job->ending_signal))
        rank_report(rank, signalled ? CAUSE__SIGNALLED : CAUSE__EXITED, code, "");
    if (rank->stage == STAGE__BEFORE_INIT && !job->told_left_early) {
        job->told_left_early = true;
        if (job->launch->spec->parent_waits)
            outlets_drain(rank);
        tell_head(PB(milestone, .job = job->id, .left_early = true, .rank = rank->number));
    }
    if (rank->stage == STAGE__IN_PMI && !code && !job->told_unfinalized) {
        job->told_unfinalized = true;
        tell_head(PB(milestone, .job = job->id, .unfinalized = true, .rank = rank->number));
    }
    job->running--;
    local_job_check_end(job);
}

void local_job_signal(struct local_job *job, int signal)
{
    bool ending = signal_ends_job(signal);
    start_take_signal(job, signal);
    if (ending && job->ending_signal != SIGKILL)
        job->ending_signal = signal;
    for (struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        if (!rank->child || !(ending || rank->start_known))
            continue;
        rank->told_to_end |= ending;
        child_signal(rank->child, ending && rank->aborted ? SIGKILL : signal);
        if (ending)
            child_signal(rank->child, SIGCONT);
    }
    local_job_check_end(job);
}

static bool ranks_are_done(const struct local_job *job)
{
    return !job->running && !job->starter;
}

static void on_lingered(void *context)
{
    struct local_job *job = context;
    job->lingered |= !arrlen(job->paused) || job->bytes_after_exit > LINGER_BYTES;
    trigger_after(job->linger, LINGER_MS);
    node_settle();
}

static void settle_now(void *context)
{
    node_settle();
}

void local_job_check_end(struct local_job *job)
{
    static struct trigger *settle;
    if (!ranks_are_done(job))
        return;
    if (!settle)
        settle = trigger_timer(settle_now, NULL);
    if (job->open_outlets && !job->linger) {
        job->linger = trigger_timer(on_lingered, job);
        trigger_after(job->linger, LINGER_MS);
    }
    trigger_soon(settle);
}

static bool is_ready_to_settle(const struct local_job *job)
{
    return ranks_are_done(job) && (!job->open_outlets || job->lingered || job->ending_signal);
}

static bool is_in_group_of_a_rank(const struct local_job *job, pid_t pid)
{
    pid_t group = getpgid(pid);
    for (uint32_t i = 0; i < job->count; i++)
        if (job->ranks[i].pid == group)
            return true;
    return false;
}

/* One that has no mark and is in no rank's group may be any job's, and goes with the last. */
static bool is_left_by(const struct local_job *job, const struct orphan *orphan)
{
    if (orphan->job == NO_JOB)
        return arrlen(local_jobs()) == 1 || is_in_group_of_a_rank(job, orphan->pid);
    return orphan->job == job->id || !local_job_find(orphan->job);
}

static void mention_unmarked(struct local_job *job, pid_t pid)
{
    static pid_t newest_mentioned;
    if (pid <= newest_mentioned)
        return;
    newest_mentioned = pid;
    local_job_notice(job,
                     "cannot tell which job has left process %d, as its limits hold no mark; it "
                     "will be ended with the last job here",
                     pid);
}

/* Returns whether the job has any. */
static bool see_off_orphans(struct local_job *job, const struct orphan *orphans)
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

void node_settle(void)
{
    struct orphan *orphans = NULL;
    bool listed = false;
    for (ptrdiff_t i = arrlen(local_jobs()) - 1; i >= 0; i--) {
        struct local_job *job = local_jobs()[i];
        if (!is_ready_to_settle(job))
            continue;
        if (!listed)
            orphans = orphans_list(child_is_known);
        listed = true;
        if (see_off_orphans(job, orphans))
            continue;
        if (job->lingered)
            outlets_close_idle(job);
        if (!job->open_outlets)
            local_job_finish(job);
    }
    arrfree(orphans);
}
