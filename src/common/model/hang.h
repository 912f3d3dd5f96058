/* Works out from what the daemons report whom a job's ranks are waiting for. Pure. */
#pragma once

#include "schema/schema.h"

/* What is known of one job. */
struct observation {
    uint32_t job;
    const Layout *layout;
    bool parent_waits;
    RankInfo **ranks; /* those that were reported, in any order */
    size_t rank_count;
    Waiting **collectives; /* of any job, and perhaps several for one key */
    size_t collective_count;
};

/* As in "ranks 2-3 on node2 have not reached MPI_Init", or NULL if nobody waits for this job. */
char *hang_explain(struct arena *arena, const struct observation *seen);
/* A rank that has ended without MPI_Init while a collective waits for it, or NULL. */
const RankInfo *hang_find_exited_before_init(const struct observation *seen);
