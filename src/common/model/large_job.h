/* libpmix gives each rank its own copy of what it is told about a job, 2 kB for every rank. So the
 * ranks of a large job read that from files in shared memory (brood-pmix/stores.h). */
#pragma once

#include "schema/schema.h"

enum {
    /* In one PMIx key. Each costs every rank that gets it 260 bytes. */
    MOST_LISTED_PROCS = 512
};

/* A client of libpmix 4 maps this file before it connects, and the helper fills it in. */
#define DSTORE_INDEX_FILE "initial-pmix_shared-segment-0"
enum {
    DSTORE_INDEX_SIZE = 4096
};

/* Whether it has more ranks than 2,048, or than this process's BROOD_LARGE_JOB says. */
bool job_is_large(const Layout *layout);
