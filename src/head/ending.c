#include "head/ending.h"

#include "head/hosts.h"
#include "head/inquiry.h"
#include "head/life.h"
#include "head/queue.h"
#include "head/routing.h"
#include "head/signalling.h"
#include "head/watchers.h"
#include "model/failure.h"
#include "model/signals.h"
#include "tree/router.h"

enum {
    /* After a failure the other ranks may be about to say something themselves. */
    TIME_TO_LEAVE_MS = 2000,
    /* For a process to finish dying, once its sockets have closed. */
    ABORT_DELAY_MS = 50,
    PEER_CHECK_MS = 2000,
    FIRST_PROBE_MS = 20,
    SLOWEST_PROBE_MS = 1000,
};

void job_fail(struct job *job, uint32_t status, const char *format, ...)
{
    bool is_news = job->state != JOB_STATE__ENDING || !job->family->root->family_status;
    job_record_status(job, status);
    if (!is_news)
        return;
    char *text = XPRINTF_REST(format);
    job_notice(job, "%s", text);
    free(text);
}

/* The highest job that this one is still connected to, through its ancestors. */
static const struct job *top_of_connected(const struct job *job)
{
    while (job->parent && !job->disconnected)
        job = job->parent;
    return job;
}

static void put_down_connected(struct job *failed, uint32_t status, uint32_t delay_ms)
{
    const struct job *top = top_of_connected(failed);
    uint32_t *ids = job_ids_below(top);
    FOR_EACH (id, ids)
        if (top_of_connected(job_find(*id)) == top)
            job_put_down(job_find(*id), status, delay_ms);
    arrfree(ids);
}

/* The caller gets an error, and no exit status is set. */
static void miscarry(struct job *job, const RankFailed *failure, const char *host)
{
    struct run *run = job->run;
    run->stillborn = ARENA_ARRAY(&run->arena, struct error, 1);
    error_set(run->stillborn, failure->code, "rank %u on %s could not start: %s", failure->rank,
              host, failure->text);
    if (job->parent)
        job_notice(job, "job %u could not spawn: %s", job->parent->id, run->stillborn->text);
    job_signal(job, SIGKILL);
}

static void take_failure(struct job *job, const RankFailed *failure, uint32_t daemon)
{
    struct run *run = job->run;
    bool unstarted = failure->cause == CAUSE__NOT_STARTED;
    if (unstarted && !run->answered && !run->stillborn)
        miscarry(job, failure, host_name(daemon));
    if (run->stillborn)
        return;
    /* An exit with 0 is only reported when somebody is known to wait for the rank. */
    bool awaited = run->spec->parent_waits || run->joined;
    bool strands_others = failure_is_inside_mpi(failure) || failure->cause == CAUSE__RUNTIME ||
                          (failure->stage == STAGE__BEFORE_INIT && awaited);
    uint32_t status = failure_status(failure);
    if (!job->status || strands_others) {
        char *what = failure_describe(failure);
        job_fail(job, status, "job %u, rank %u on %s %s", job->id, failure->rank, host_name(daemon),
                 what);
        free(what);
    }
    bool at_once =
        unstarted || failure->cause == CAUSE__ABORTED || failure->cause == CAUSE__RUNTIME;
    uint32_t delay_ms = at_once ? 0 : TIME_TO_LEAVE_MS;
    if (strands_others)
        put_down_connected(job, status, delay_ms);
    else if (!run->spec->context->keep_going)
        job_put_down(job, status, delay_ms);
}

void ending_release_abort(struct job *job)
{
    struct frame *report = job->run->held_abort;
    if (!report)
        return;
    job->run->held_abort = NULL;
    trigger_enable(job->run->abort_delay, false);
    take_failure(job, report->envelope->rank_failed, report->letter.from.daemon);
    frame_release(report);
}

static void on_daemons_heard(struct inquiry *inquiry, struct job *top, struct frame *report)
{
    struct job *job = job_find(report->envelope->rank_failed->job);
    if (job && job->run)
        ending_release_abort(job);
}

static void hear_daemons(void *context)
{
    struct job *job = context;
    inquiry_start(job->family->root, job->run->held_abort, on_daemons_heard);
}

/* MPI libraries abort when a peer dies, and that can be heard of before the death itself. So an
 * abort counts only after the family's daemons have had their say. */
static void hold_abort(struct job *job, struct frame *report)
{
    struct run *run = job->run;
    if (run->abort_delay)
        return;
    run->held_abort = frame_hold(report);
    run->abort_delay = trigger_timer(hear_daemons, job);
    trigger_after(run->abort_delay, ABORT_DELAY_MS);
}

void ending_take_failure(struct frame *frame)
{
    const RankFailed *failure = frame->envelope->rank_failed;
    struct job *job = job_find(failure->job);
    if (!job_share(job, frame->letter.from.daemon))
        return;
    if (failure->cause == CAUSE__ABORTED && !job->status)
        hold_abort(job, frame);
    else
        take_failure(job, failure, frame->letter.from.daemon);
}

static void take_desertion(struct job *job, uint32_t rank, uint32_t daemon)
{
    if (job->state < JOB_STATE__ENDING)
        take_failure(job, PB(rank_failed, .rank = rank, .stage = STAGE__BEFORE_INIT), daemon);
}

static void on_probed(struct inquiry *inquiry, struct job *job, struct frame *unused)
{
    if (!job || !job->run)
        return;
    struct run *run = job->run;
    uint32_t rank, daemon;
    if (inquiry_find_deserter(inquiry, job, &rank, &daemon))
        take_desertion(job, rank, daemon);
    run->probe_delay_ms = MIN(2 * run->probe_delay_ms, SLOWEST_PROBE_MS);
    if (job->state < JOB_STATE__ENDING)
        trigger_after(run->probe, run->probe_delay_ms);
}

static void probe(void *job)
{
    inquiry_start(job, NULL, on_probed);
}

/* Some ranks have called MPI_Init and one has left without. That is fine unless a collective waits
 * for it, which libpmix does not tell until all local ranks are in: so the daemons are asked. */
static void watch_for_deserters(struct job *job)
{
    struct run *run = job->run;
    if (!run->joined || !run->left_early || run->probe)
        return;
    run->probe = trigger_timer(probe, job);
    run->probe_delay_ms = FIRST_PROBE_MS;
    trigger_after(run->probe, run->probe_delay_ms);
}

static void ask_about_peers(void *context)
{
    struct job *job = context;
    if (job->state >= JOB_STATE__ENDING)
        return;
    job_tell_nodes(job, 0, PB(probe, .job = job->id), NULL);
    trigger_after(job->run->peer_check, PEER_CHECK_MS);
}

/* MPICH sends no finalize either if MPI_Finalize is followed by _exit(). But that call is
 * collective, so the rank has skipped it if one of its peers is still inside MPI a while later. */
static void note_unfinalized(struct job *job, uint32_t rank, uint32_t daemon)
{
    struct run *run = job->run;
    if (job->parent)
        job->parent->unfinalized_child = job->id;
    if (run->peer_check)
        return;
    run->unfinalized_rank = rank;
    run->unfinalized_daemon = daemon;
    run->peer_check = trigger_timer(ask_about_peers, job);
    trigger_after(run->peer_check, PEER_CHECK_MS);
}

void ending_take_milestone(const struct frame *frame)
{
    const Milestone *milestone = frame->envelope->milestone;
    struct job *job = job_find(milestone->job);
    struct share *share = job_share(job, frame->letter.from.daemon);
    if (!share)
        return;
    job->run->joined |= milestone->joined;
    if (milestone->unfinalized)
        note_unfinalized(job, milestone->rank, share->daemon);
    if (milestone->inside_mpi && job->state < JOB_STATE__ENDING) {
        take_failure(job,
                     PB(rank_failed, .rank = job->run->unfinalized_rank, .stage = STAGE__IN_PMI),
                     job->run->unfinalized_daemon);
        /* They have had their time to leave. */
        put_down_connected(job, job->status, 0);
    }
    if (milestone->left_early) {
        job->run->left_early = share->left_early = true;
        share->early_rank = milestone->rank;
        if (job->run->spec->parent_waits)
            take_desertion(job, milestone->rank, share->daemon);
    }
    watch_for_deserters(job);
}

static void on_timeout_explained(struct inquiry *inquiry, struct job *top, struct frame *unused)
{
    if (!top || !top->unfinished)
        return;
    char *text = NULL;
    text_append(&text, "job %u timed out after %g s", top->id, (double)top->timeout_ms / 1000);
    uint32_t *ids = job_ids_below(top);
    FOR_EACH (id, ids) {
        const char *waiting = inquiry_explain(inquiry, job_find(*id));
        if (waiting && *id == top->id)
            text_append(&text, "; %s", waiting);
        else if (waiting)
            text_append(&text, "; in job %u, %s", *id, waiting);
    }
    job_notice(top, "%s", text);
    FOR_EACH (id, ids)
        job_put_down(job_find(*id), STATUS_TIMEOUT, 0);
    job_record_status(top, STATUS_TIMEOUT);
    arrfree(ids);
    arrfree(text);
}

static void on_timeout(void *top)
{
    inquiry_start(top, NULL, on_timeout_explained);
}

void ending_start_timeout(struct job *job)
{
    job->timeout_ms = job->run->spec->timeout_ms;
    if (!job->timeout_ms)
        return;
    job->timeout = trigger_timer(on_timeout, job);
    trigger_after(job->timeout, job->timeout_ms);
}

static bool comes_from_owner(const struct frame *request, const struct job *job)
{
    return job->family->owner && address_equal(request->letter.from, job->family->owner->address);
}

void ending_take_kill(const struct frame *request)
{
    const Kill *kill = request->envelope->kill;
    const struct watcher *owner = watcher_find(request->letter.from, kill->watcher);
    const struct family *owned = owner && kill->watcher ? TAILQ_FIRST(&owner->owned) : NULL;
    if (!owned && job_is_forgotten(kill->job, &(uint32_t){0})) {
        answer_ok(request);
        return;
    }
    struct job *job = owned ? owned->root : job_find_for(request, kill->job);
    if (!job)
        return;
    answer_ok(request);
    if (!job->unfinished)
        return;
    if (*kill->reason)
        job_fail(job, kill->status, "job %u: %s", job->id, kill->reason);
    else if (kill->status)
        job_record_status(job, kill->status);
    else if (job->state == JOB_STATE__QUEUED && signal_ends_job((int)kill->signal) &&
             !comes_from_owner(request, job))
        job_notice(job, "job %u was killed while it was queued", job->id);
    family_signal(job, (int)kill->signal);
}

static void lose_share(struct job *job, struct share *share, const Lost *lost)
{
    const char *first = host_name(lost->daemons[0]);
    struct job *root = job->family->root;
    if (job->state != JOB_STATE__ENDING || !root->family_status) {
        if (share->daemon == lost->daemons[0])
            job_fail(job, STATUS_RUNTIME, "job %u lost host %s: %s", job->id, first, lost->reason);
        else
            job_fail(job, STATUS_RUNTIME, "job %u lost host %s, which was reached through %s: %s",
                     job->id, host_name(share->daemon), first, lost->reason);
        uint32_t *ids = job_ids_below(root);
        FOR_EACH (id, ids)
            job_put_down(job_find(*id), STATUS_RUNTIME, 0);
        arrfree(ids);
    }
    job_finished_on(job, share);
}

/* The family is ended when its owner is dropped. This says why. */
static void note_lost_owner(struct job *job, const Lost *lost)
{
    const struct family *family = job->family;
    if (!job->parent && !job->family_status && job->unfinished && family->owner &&
        !family->outlives_owner && hosts_all()[family->origin].state == HOST_LOST)
        job_fail(job, STATUS_RUNTIME, "job %u lost host %s, which took its output: %s", job->id,
                 host_name(family->origin), lost->reason);
}

void ending_take_lost(const Lost *lost)
{
    uint32_t *ids = job_ids(false);
    FOR_EACH (id, ids) {
        for (size_t i = 0; i < lost->n_daemons; i++) {
            struct job *job = job_find(*id);
            struct share *share = job_share(job, lost->daemons[i]);
            if (share && !share->finished)
                lose_share(job, share, lost);
        }
        if (job_find(*id))
            note_lost_owner(job_find(*id), lost);
    }
    arrfree(ids);
    queue_wake();
}
