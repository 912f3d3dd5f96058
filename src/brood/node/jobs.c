#include "node/jobs.h"

#include <unistd.h>

struct local_job *local_job_find(const struct node *node, uint32_t id)
{
    FOR_EACH (job, node->jobs)
        if ((*job)->id == id)
            return *job;
    return NULL;
}

static int by_number(const void *wanted, const void *rank)
{
    uint32_t a = *(const uint32_t *)wanted, b = ((const struct rank *)rank)->number;
    return COMPARE(a, b);
}

struct rank *local_job_rank(struct local_job *job, uint32_t number)
{
    return job ? bsearch(&number, job->ranks, job->count, sizeof *job->ranks, by_number) : NULL;
}

const struct rank *local_job_rank_of_group(const struct local_job *job, pid_t pid)
{
    pid_t group = getpgid(pid);
    for (uint32_t i = 0; i < job->count; i++)
        if (job->ranks[i].pid == group)
            return &job->ranks[i];
    return NULL;
}

uint32_t rank_local(const struct rank *rank)
{
    return (uint32_t)(rank - rank->job->ranks);
}

bool local_job_ranks_are_done(const struct local_job *job)
{
    return !job->running && !job->starter;
}

void local_job_check_end(struct local_job *job)
{
    if (local_job_ranks_are_done(job))
        loop_event_soon(job->node->end_check);
}

void rank_take_slot(struct rank *rank)
{
    struct node *node = rank->job->node;
    while (node->first_free_slot < arrlenu(node->slots_taken) &&
           node->slots_taken[node->first_free_slot])
        node->first_free_slot++;
    if (node->first_free_slot == arrlenu(node->slots_taken))
        arrput(node->slots_taken, false);
    rank->slot = node->first_free_slot;
    node->slots_taken[rank->slot] = true;
}

void rank_free_slot(const struct rank *rank)
{
    struct node *node = rank->job->node;
    node->slots_taken[rank->slot] = false;
    node->first_free_slot = MIN(node->first_free_slot, rank->slot);
}

void tell_head(const struct node *node, const void *body)
{
    /* Jobs that end because the daemon leaves have not finished. The head gets a Lost instead. */
    if (!node->leaving)
        endpoint_send(node->endpoint, HEAD, body, NULL);
}
