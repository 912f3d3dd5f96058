#include "node/held_ranks.h"

#include "model/debugging.h"

static bool is_to_wait(const struct local_job *job, uint32_t rank)
{
    return debugging_hold_of(job->launch, rank) != HOLD_AT__NOWHERE;
}

static void report(const struct local_job *job)
{
    Hold *hold = job->launch->spec->hold;
    HostHeld *held = PB(host_held, .job = job->id, .hold = hold, .ranks = job->held);
    for (uint32_t rank = 0; rank < job->launch->layout->size; rank++)
        held->job_ranks += is_to_wait(job, rank);
    endpoint_send(job->node->endpoint, (struct address){hold->daemon, PORT_PMIX}, held, NULL);
}

void held_ranks_add(struct rank *rank)
{
    struct local_job *job = rank->job;
    if (rank->held || !is_to_wait(job, rank->number))
        return;
    rank->held = true;
    job->held++;
    for (const struct rank *other = job->ranks; other < job->ranks + job->count; other++)
        if (!other->held && is_to_wait(job, other->number))
            return;
    report(job);
}
