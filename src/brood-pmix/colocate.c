#include "brood-pmix/colocate.h"

#include "base/text.h"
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

static HostSlots *host_named(struct arena *arena, App *app, const char *name)
{
    for (size_t i = 0; i < app->n_hosts; i++)
        if (text_equal(app->hosts[i]->name, name))
            return app->hosts[i];
    PB_APPEND(arena, app, hosts,
              PB_IN(arena, host_slots, .name = arena_strdup(arena, name), .counted = true));
    return app->hosts[app->n_hosts - 1];
}

/* Adds the number of its processes to the slots of each of their hosts. */
static bool count_target(struct arena *arena, App *app, const pmix_proc_t *name)
{
    Proc proc = proc_from_pmix(name);
    const Layout *layout = jobs_layout(proc.job);
    if (!layout || (proc.rank != EVERY_RANK && proc.rank >= layout->size))
        return false;
    if (proc.rank != EVERY_RANK)
        host_named(arena, app, layout_host_name(layout, layout_host_of(layout, proc.rank)))
            ->slots++;
    for (size_t i = 0; proc.rank == EVERY_RANK && i < layout->n_hosts; i++)
        host_named(arena, app, layout_host_name(layout, i))->slots += layout->host_ranks[i];
    return true;
}

bool colocate_place(struct arena *arena, const struct spawn_request *request, JobSpec *spec,
                    struct error *error)
{
    pmix_data_array_t targets = colocate_targets(request);
    App *app = spec->apps[0];
    uint32_t per_process = number_of(request, PMIX_COLOCATE_NPERPROC, PMIX_DEBUG_DAEMONS_PER_PROC);
    uint32_t per_host = number_of(request, PMIX_COLOCATE_NPERNODE, PMIX_DEBUG_DAEMONS_PER_NODE);
    /* A debugger that gives neither number may choose the count, the mapping and even the hosts. */
    bool exact = listed_procs(request) || (targets.size && (per_process || per_host));
    if (!exact && (!targets.size || spec->n_apps > 1 || app->n_hosts))
        return true;
    if (spec->n_apps > 1 || app->n_hosts || !targets.size)
        return FAIL(error, STATUS_USAGE,
                    "a co-located spawn needs processes, one program and no list of hosts");
    for (size_t i = 0; i < targets.size; i++)
        if (!count_target(arena, app, (const pmix_proc_t *)targets.array + i))
            return FAIL(error, STATUS_USAGE, "a spawn is to be beside a process that does not run");
    uint32_t count = 0;
    for (size_t i = 0; i < app->n_hosts; i++) {
        HostSlots *host = app->hosts[i];
        host->slots = per_process ? per_process * host->slots : per_host ? per_host : 1;
        count += host->slots;
    }
    if (exact)
        app->count = count;
    return true;
}
