#include "head/deaths.h"

#include "base/log.h"
#include "base/text.h"
#include "formats/idset.h"
#include "head/fences.h"
#include "head/hosts.h"
#include "head/output.h"
#include "model/failure.h"
#include "model/layout.h"

static bool may_survive(const struct job *job)
{
    return job->run->spec->context->survives_deaths && job_is_healthy(job);
}

/* Others then cannot get through MPI_Init without a rank that has died before it. */
static bool init_is_awaited(const struct job *job)
{
    return job->run->spec->parent_waits || job->run->called_init;
}

/* False if that was known. */
static bool mark_dead(struct job *job, uint32_t rank)
{
    struct run *run = job->run;
    if (!run->dead)
        run->dead = ARENA_ARRAY(&run->arena, bool, job->size);
    if (rank >= job->size || run->dead[rank])
        return false;
    return run->dead[rank] = true;
}

static void tell_family(struct job *job, uint32_t *ranks, size_t count, uint32_t status)
{
    uint32_t *ids = job_ids_below(job->family->root), *daemons = NULL;
    bool *listed = xcalloc(arrlenu(hosts_all(job->head)), sizeof *listed);
    FOR_EACH (id, ids) {
        uint32_t *own = job_daemons(job_find(job->head, *id));
        FOR_EACH (daemon, own) {
            if (!listed[*daemon])
                arrput(daemons, *daemon);
            listed[*daemon] = true;
        }
        arrfree(own);
    }
    Died *died = PB(died, .job = job->id, .ranks = ranks, .n_ranks = count, .status = status,
                    .family = ids, .n_family = arrlenu(ids));
    job_tell_nodes(job, died);
    endpoint_multicast(job->head->endpoint, PORT_PMIX, daemons, arrlenu(daemons), died, NULL);
    fences_fail_with_dead(job);
    free(listed);
    arrfree(daemons);
    arrfree(ids);
}

/* A family with no survivor has not succeeded. */
static void count(struct job *job, size_t deaths, uint32_t status)
{
    job->family->living_ranks -= deaths;
    if (!job->run->spec->context->forgives_deaths || !job->family->living_ranks)
        job_record_status(job, status);
}

bool deaths_take_failure(struct job *job, const RankFailed *failure, uint32_t daemon)
{
    if (!may_survive(job) || !failure_is_death(failure) ||
        (failure->stage == STAGE__BEFORE_INIT && init_is_awaited(job)))
        return false;
    uint32_t rank = failure->rank;
    if (!mark_dead(job, rank))
        return true;
    char *what = failure_describe(failure);
    job_notice(job, "job %u, rank %u on %s %s; the others go on", job->id, rank,
               host_name(job->head, daemon), what);
    free(what);
    /* MPICH says nothing of an MPI_Finalize that is followed by _exit(0). */
    if (failure->code || failure->stage != STAGE__IN_PMI)
        count(job, 1, failure_status(failure));
    tell_family(job, &rank, 1, failure_status(failure));
    return true;
}

bool deaths_take_lost(struct job *job, const Lost *lost)
{
    const struct job_node *node = job_node_of(job, lost->daemon);
    if (!may_survive(job) || !node->launched || (!node->called_init && init_is_awaited(job)))
        return false;
    struct arena arena = {0};
    const Layout *layout = job->run->launch.layout;
    uint32_t host = (uint32_t)layout_find_daemon(layout, lost->daemon);
    uint32_t *ranks = layout_ranks_on_host(&arena, layout, host);
    size_t deaths = 0;
    for (uint32_t i = 0; i < layout_rank_count(layout, host); i++)
        if (mark_dead(job, ranks[i]))
            ranks[deaths++] = ranks[i];
    if (deaths) {
        job_notice(job, "job %u lost host %s with rank%s %s: %s%s; the others go on", job->id,
                   host_name(job->head, lost->daemon), text_plural(deaths),
                   idset_format(&arena, ranks, deaths), lost->reason, log_pointer());
        count(job, deaths, STATUS_RUNTIME);
        tell_family(job, ranks, deaths, STATUS_RUNTIME);
    }
    arena_clear(&arena);
    return true;
}
