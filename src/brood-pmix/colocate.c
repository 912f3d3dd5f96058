#include "brood-pmix/colocate.h"

#include "base/containers.h"
#include "base/limits.h"
#include "brood-pmix/jobs.h"
#include "model/layout.h"

static const pmix_data_array_t *listed_procs(const struct spawn_request *request)
{
    const pmix_info_t *info = spawn_request_find(request, PMIX_COLOCATE_PROCS);
    bool sound = info && info->value.type == PMIX_DATA_ARRAY && info->value.data.darray &&
                 info->value.data.darray->type == PMIX_PROC;
    return sound ? info->value.data.darray : NULL;
}

pmix_data_array_t colocate_targets(const struct spawn_request *request)
{
    pmix_proc_t *debugged = spawn_request_debug_target(request);
    return listed_procs(request) ? *listed_procs(request)
                                 : (pmix_data_array_t){PMIX_PROC, debugged != NULL, debugged};
}

static uint32_t number_of(const struct spawn_request *request, const char *key,
                          const char *for_debuggers)
{
    const pmix_info_t *info = spawn_request_find(request, key);
    return info_number(info ? info : spawn_request_find(request, for_debuggers));
}

/* The hosts of an app, by their daemons. */
struct known_host {
    uint32_t key;
    HostSlots *value;
};

struct tally {
    struct arena *arena;
    App *app;
    struct known_host *known;
};

static void count_on_host(struct tally *tally, const Layout *layout, size_t index, uint32_t count)
{
    uint32_t daemon = layout_daemon(layout, index);
    HostSlots *host = hmget(tally->known, daemon);
    if (!host) {
        char *name = layout_host_name(tally->arena, layout, index);
        host = PB_IN(tally->arena, host_slots, .name = name, .counted = true);
        PB_APPEND(tally->arena, tally->app, hosts, host);
        hmput(tally->known, daemon, host);
    }
    host->slots += count;
}

static bool count_target(struct tally *tally, const pmix_proc_t *name)
{
    Proc proc = proc_from_pmix(name);
    const Layout *layout = proc_is_rank_or_job(name) ? jobs_layout(proc.job) : NULL;
    if (!layout || (proc.rank != EVERY_RANK && proc.rank >= layout->size))
        return false;
    if (proc.rank != EVERY_RANK)
        count_on_host(tally, layout, layout_host_of(layout, proc.rank), 1);
    for (size_t i = 0; proc.rank == EVERY_RANK && i < layout->n_hosts; i++)
        count_on_host(tally, layout, i, layout_rank_count(layout, i));
    return true;
}

/* Gives the app their hosts, each with a slot for each of them. False if one does not run. */
static bool count_targets(struct arena *arena, App *app, pmix_data_array_t targets)
{
    struct tally tally = {arena, app};
    bool found = true;
    for (size_t i = 0; found && i < targets.size; i++)
        found = count_target(&tally, (const pmix_proc_t *)targets.array + i);
    hmfree(tally.known);
    return found;
}

bool colocate_place(struct arena *arena, const struct spawn_request *request, JobSpec *spec,
                    struct error *error)
{
    pmix_data_array_t targets = colocate_targets(request);
    App *app = spec->apps[0];
    uint32_t per_process = number_of(request, PMIX_COLOCATE_NPERPROC, PMIX_DEBUG_DAEMONS_PER_PROC);
    uint32_t per_host = number_of(request, PMIX_COLOCATE_NPERNODE, PMIX_DEBUG_DAEMONS_PER_NODE);
    /* A debugger that gives neither number may choose the count, the mapping and even the hosts. */
    bool exact = spawn_request_find(request, PMIX_COLOCATE_PROCS) ||
                 (targets.size && (per_process || per_host));
    if (!exact && (!targets.size || spec->n_apps > 1 || app->n_hosts))
        return true;
    if (spec->n_apps > 1 || app->n_hosts || !targets.size)
        return FAIL(error, STATUS_USAGE,
                    "a co-located spawn needs processes, one program and no list of hosts");
    if (!count_targets(arena, app, targets))
        return FAIL(error, STATUS_USAGE, "a spawn is to be beside a process that does not run");
    uint32_t count = 0;
    for (size_t i = 0; i < app->n_hosts; i++) {
        HostSlots *host = app->hosts[i];
        uint64_t slots = per_process ? (uint64_t)per_process * host->slots : MAX(per_host, 1);
        if (count + slots > MAX_RANKS)
            return FAIL(error, STATUS_USAGE, "a co-located spawn asks for more than %d ranks",
                        MAX_RANKS);
        host->slots = (uint32_t)slots;
        count += host->slots;
    }
    if (exact)
        app->count = count;
    return true;
}
