#include "head/node_ranks.h"

#include "head/hosts.h"
#include "model/layout.h"
#include "model/runs.h"

static int compare_first(const void *left, const void *right)
{
    return COMPARE(((const struct node_ranks *)left)->first,
                   ((const struct node_ranks *)right)->first);
}

/* Returns how many ranks the host then has. */
static uint32_t assign_on(const struct job *job, struct job_node *node, uint32_t count)
{
    const struct host *host = &hosts_all(job->head)[node->daemon];
    struct node_ranks *taken = NULL, own = {0, count};
    for (ptrdiff_t i = 0; i < hmlen(host->jobs); i++)
        if (host->jobs[i].key != job->id)
            arrput(taken,
                   job_node_of(job_find(job->head, host->jobs[i].key), node->daemon)->node_ranks);
    if (taken)
        qsort(taken, arrlenu(taken), sizeof *taken, compare_first);
    FOR_EACH (other, taken) {
        if (other->first < own.first + own.count)
            own.first = other->first + other->count;
        count += other->count;
    }
    arrfree(taken);
    node->node_ranks = own;
    return count;
}

void node_ranks_assign(struct job *job)
{
    struct run *run = job->run;
    Launch *launch = &run->launch;
    for (uint32_t i = 0; i < launch->layout->n_hosts; i++) {
        uint32_t size = assign_on(job, &run->nodes[i], layout_rank_count(launch->layout, i));
        RUNS_APPEND(&run->arena, launch, node_size_runs, 0, i, size);
        RUNS_APPEND(&run->arena, launch, first_node_rank_runs, 0, i,
                    run->nodes[i].node_ranks.first);
    }
}
