#include "brood-pmix/rank_table.h"

#include "brood-pmix/uplink.h"
#include "model/layout.h"
#include "model/runs.h"

static const uint32_t *first_node_ranks(struct arena *arena, const Launch *launch)
{
    uint32_t *ranks = ARENA_ARRAY(arena, uint32_t, launch->layout->n_hosts);
    for (uint32_t host = 0; host < launch->layout->n_hosts; host++)
        ranks[host] = runs_at(RUNS(launch, first_node_rank_runs, 0), host);
    return ranks;
}

struct rank_table *rank_table_create(struct arena *arena, const Launch *launch)
{
    const Layout *layout = launch->layout;
    size_t app_count = launch->spec->n_apps;
    struct arena scratch = {0};
    const uint32_t *host_of = layout_host_of_ranks(&scratch, layout);
    uint32_t *on_host = ARENA_ARRAY(&scratch, uint32_t, layout->n_hosts);
    uint32_t *in_app = ARENA_ARRAY(&scratch, uint32_t, app_count);
    struct rank_table *table = ARENA_ARRAY(arena, struct rank_table, 1);
    *table = (struct rank_table){layout,
                                 layout_find_daemon(layout, setup->daemon),
                                 ARENA_ARRAY(arena, struct rank_place, layout->size),
                                 launch->first_global_rank,
                                 first_node_ranks(arena, launch),
                                 layout_host_names(arena, layout)};
    for (size_t i = 0; i < layout->n_spans; i++) {
        const AppSpan *span = layout->spans[i];
        for (uint32_t rank = span->first; rank < span->first + span->count; rank++)
            table->ranks[rank] = (struct rank_place){host_of[rank], on_host[host_of[rank]]++,
                                                     span->app, in_app[span->app]++};
    }
    arena_clear(&scratch);
    return table;
}

bool rank_is_remote(const struct rank_table *table, uint32_t rank)
{
    return rank < table->layout->size && (int)table->ranks[rank].host != table->own_host;
}

void rank_describe(const struct rank_table *table, uint32_t rank, pmix_info_t infos[RANK_KEYS])
{
    struct rank_place place = table->ranks[rank];
    infos[0] = INFO_RANK(PMIX_RANK, rank);
    infos[1] = INFO_U32(PMIX_APPNUM, place.app);
    infos[2] = INFO_U32(PMIX_NODEID, layout_daemon(table->layout, place.host));
    infos[3] = INFO_TEXT(PMIX_HOSTNAME, table->host_names[place.host]);
    infos[4] = INFO_RANK(PMIX_APP_RANK, place.app_rank);
    infos[5] = INFO(PMIX_LOCAL_RANK, PMIX_UINT16, uint16, (uint16_t)place.local_rank);
    infos[6] = INFO(PMIX_NODE_RANK, PMIX_UINT16, uint16,
                    (uint16_t)(table->first_node_ranks[place.host] + place.local_rank));
    infos[7] = INFO_RANK(PMIX_GLOBAL_RANK, table->first_global_rank + rank);
}
