#include "head/missing_ranks.h"

#include "head/failures.h"
#include "head/inquiry.h"

enum {
    FIRST_PROBE_MS = 20,
    SLOWEST_PROBE_MS = 1000,
    PEER_CHECK_MS = 2000,
};

static void fail_rank(struct job *job, uint32_t rank, uint32_t daemon, Stage stage)
{
    /* The peers of one that skipped finalize have had their time to leave. */
    if (job_is_healthy(job))
        failures_apply(job, PB(rank_failed, .rank = rank, .stage = stage), daemon,
                       stage == STAGE__IN_PMI);
}

static void on_probed(struct head *head, struct inquiry *inquiry, struct job *job,
                      struct frame *unused)
{
    if (!job_is_healthy(job))
        return;
    struct run *run = job->run;
    uint32_t rank, daemon;
    run->probe_delay_ms = MIN(2 * run->probe_delay_ms, SLOWEST_PROBE_MS);
    if (inquiry_find_exited_before_init(inquiry, job, &rank, &daemon))
        fail_rank(job, rank, daemon, STAGE__BEFORE_INIT);
    else
        loop_event_after(run->probe, run->probe_delay_ms);
}

static void probe(void *context)
{
    struct job *job = context;
    inquiry_start(job->head, job, NULL, on_probed);
}

static void ask_about_peers(void *context)
{
    struct job *job = context;
    if (!job_is_healthy(job))
        return;
    job_tell_nodes(job, PB(probe, .job = job->id));
    loop_event_after(job->run->peer_check, PEER_CHECK_MS);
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
    run->peer_check = loop_timer(ask_about_peers, job);
    loop_event_after(run->peer_check, PEER_CHECK_MS);
}

void missing_ranks_take_milestone(struct head *head, struct frame *frame)
{
    const Milestone *milestone = frame->envelope->milestone;
    struct job *job = job_find(head, milestone->job);
    struct job_node *node = job_node_of(job, frame->message.from.daemon);
    if (!node)
        return;
    struct run *run = job->run;
    node->called_init |= milestone->called_init;
    run->called_init |= milestone->called_init;
    if (milestone->unfinalized)
        note_unfinalized(job, milestone->rank, node->daemon);
    if (milestone->inside_mpi)
        fail_rank(job, run->unfinalized_rank, run->unfinalized_daemon, STAGE__IN_PMI);
    if (milestone->exited_before_init) {
        run->exited_before_init = node->exited_before_init = true;
        node->early_rank = milestone->rank;
    }
    if (milestone->exited_before_init && run->spec->parent_waits)
        fail_rank(job, milestone->rank, node->daemon, STAGE__BEFORE_INIT);
    /* libpmix reports a collective only once all local ranks are in it, so the head polls. */
    if (run->called_init && run->exited_before_init && !run->probe) {
        run->probe = loop_timer(probe, job);
        run->probe_delay_ms = FIRST_PROBE_MS;
        loop_event_after(run->probe, run->probe_delay_ms);
    }
}
