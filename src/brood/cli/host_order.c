#include "cli/host_order.h"

/* These are mpirun's and brood's ways to deal ranks out, which Hydra does not have. */
static bool has_another_rule(const struct settings *settings, const struct host_list *list)
{
    const Mapping *mapping = &settings->mapping;
    for (size_t i = 0; i < list->count; i++)
        if (list->hosts[i]->max_slots)
            return true;
    return mapping->per_object || mapping->nodes || mapping->map_by == LEVEL__NODE ||
           mapping->rank_by == LEVEL__NODE;
}

HostOrder *host_order_of(const struct settings *settings, const struct host_list *list)
{
    if (!list->n_runs || has_another_rule(settings, list))
        return NULL;
    struct arena *arena = settings->arena;
    HostOrder *order = PB_NEW(arena, host_order);
    for (size_t i = 0; i < list->count; i++)
        PB_APPEND(arena, order, names, list->hosts[i]->name);
    for (const struct host_run *run = list->runs; run < list->runs + list->n_runs; run++) {
        uint32_t ranks = settings->default_slots.overrides ? 0 : run->slots;
        PB_APPEND(arena, order, hosts, run->host);
        PB_APPEND(arena, order, ranks, settings->ranks_per_host ? settings->ranks_per_host : ranks);
    }
    return order;
}
