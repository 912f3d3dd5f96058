/* Where each rank of a job is, and the keys that PMIx has for that. */
#pragma once

#include "brood-pmix/values.h"

enum {
    /* The first is PMIX_RANK. The next are the same for all ranks of one app on one host, and are
     * those that a client never asks its server for. */
    RANK_KEYS = 8,
    FIRST_COMMON_KEY = 1,
    COMMON_KEYS = 3,
};

struct rank_table {
    const Layout *layout;
    int own_host; /* -1 if no rank runs here */
    struct rank_place {
        uint32_t host, local_rank, app, app_rank;
    } * ranks;
    uint32_t first_global_rank;
    const uint32_t *first_node_ranks;
    const char **host_names;
};

/* Borrows the launch's layout. */
struct rank_table *rank_table_create(struct arena *arena, const Launch *launch);
/* False also for a number that is no rank of the job. */
bool rank_is_remote(const struct rank_table *table, uint32_t rank);
void rank_describe(const struct rank_table *table, uint32_t rank, pmix_info_t infos[RANK_KEYS]);
