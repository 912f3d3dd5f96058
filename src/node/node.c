/* Takes the frames for PORT_NODE. */
#include "node/node.h"

#include <signal.h>

#include "node/job.h"
#include "node/pmix_host.h"
#include "pmi/server.h"
#include "tree/router.h"

enum {
    /* For the head's TERM and KILL to arrive. */
    WIND_DOWN_MARGIN_MS = 1000
};

static bool leaving;

static struct {
    struct trigger *deadline;
    void (*done)(void);
} wind_down;

bool node_is_leaving(void)
{
    return leaving;
}

static void add_ranks(Inspection *inspection, struct arena *arena, const struct local_job *job)
{
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        RankInfo *info = PB_IN(arena, rank_info, .job = job->id, .rank = rank->number,
                               .pid = (uint32_t)rank->pid, .stage = rank->stage,
                               .exited = rank->exited, .status = rank->status);
        info->left_running = rank == job->ranks ? leftovers_describe(arena, job) : NULL;
        PB_APPEND(arena, inspection, ranks, info);
    }
    Waiting *barrier = pmi_job_waiting(job->pmi, arena);
    if (barrier)
        PB_APPEND(arena, inspection, collectives, barrier);
}

/* The helper answers the head by itself, so that one that hangs holds up nothing of ours. */
static void inspect(const struct frame *request)
{
    uint32_t wanted = request->envelope->inspect->job;
    struct arena arena = {0};
    Inspection *inspection = PB(inspection, .helper_follows = pmix_host_is_running());
    FOR_EACH (job, local_jobs())
        if (!wanted || (*job)->id == wanted)
            add_ranks(inspection, &arena, *job);
    answer(request, inspection);
    arena_clear(&arena);
    struct letter passed = request->letter;
    passed.to = my_port(PORT_PMIX);
    router_send(&passed);
}

static void take_from_helper(const struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    if (envelope->body_case == ENVELOPE__BODY_KNOCK) {
        pmix_host_introduce_jobs(frame);
    } else if (envelope->body_case == ENVELOPE__BODY_REACHED && envelope->reached->proc) {
        const Proc *proc = envelope->reached->proc;
        struct rank *rank = local_job_rank(local_job_find(proc->job), proc->rank);
        if (rank)
            rank_reached(rank, envelope->reached->stage);
        answer_ok(frame);
    } else if (envelope->body_case == ENVELOPE__BODY_RANK_FAILED) {
        const RankFailed *abort = envelope->rank_failed;
        struct rank *rank = local_job_rank(local_job_find(abort->job), abort->rank);
        if (rank)
            rank_aborted(rank, abort->code, abort->text);
    }
}

static void take_from_head(struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    struct local_job *job;
    switch (envelope->body_case) {
    case ENVELOPE__BODY_LAUNCH:
        start_ranks(local_job_create(frame));
        break;
    case ENVELOPE__BODY_CREDIT:
        if ((job = local_job_find(envelope->credit->job)))
            outlets_credit(job, envelope->credit->cost);
        break;
    case ENVELOPE__BODY_KILL:
        if ((job = local_job_find(envelope->kill->job)))
            local_job_signal(job, (int)envelope->kill->signal);
        break;
    case ENVELOPE__BODY_INPUT:
        if ((job = local_job_find(envelope->input->job)))
            inlets_take(job, frame);
        else
            refuse(frame, STATUS_FAILURE, "the ranks have ended");
        break;
    case ENVELOPE__BODY_PROBE:
        if ((job = local_job_find(envelope->probe->job)))
            inside_mpi_probe(job);
        break;
    case ENVELOPE__BODY_INSPECT:
        inspect(frame);
        break;
    default:
        break;
    }
}

static void on_frame(struct frame *frame)
{
    if (leaving)
        return;
    if (address_equal(frame->letter.from, HEAD))
        take_from_head(frame);
    else if (address_equal(frame->letter.from, my_port(PORT_PMIX)))
        take_from_helper(frame);
}

bool node_init(struct error *error)
{
    port_open(PORT_NODE, on_frame);
    return pmix_host_open(error);
}

static void on_wound_down(void *context)
{
    wind_down.done();
}

void node_note_idle(void)
{
    if (wind_down.deadline)
        trigger_after(wind_down.deadline, 0);
}

void node_wind_down(void (*done)(void))
{
    if (wind_down.deadline)
        return;
    tell_head(PB(leaving));
    uint64_t patience_ms = 0;
    FOR_EACH (job, local_jobs()) {
        patience_ms = MAX(patience_ms, (uint64_t)(*job)->context->grace_ms + WIND_DOWN_MARGIN_MS);
        rank_report((*job)->ranks, CAUSE__RUNTIME, STATUS_RUNTIME, "its daemon got SIGTERM");
    }
    wind_down.done = done;
    wind_down.deadline = trigger_timer(on_wound_down, NULL);
    trigger_after(wind_down.deadline, patience_ms);
}

void node_leave(void (*left)(void))
{
    leaving = true;
    FOR_EACH (job, local_jobs())
        local_job_signal(*job, SIGKILL);
    pmix_host_leave(left);
}
