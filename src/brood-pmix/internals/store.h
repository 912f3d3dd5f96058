/* What a shared store holds, before it is laid out in the format of one. */
#pragma once

#include "base/containers.h"
#include "brood-pmix/internals/private.h"

struct entry {
    const char *key;
    pmix_value_t value; /* what it points to is borrowed */
};

/* Each `struct entry *` is a growing array, and so is each list of those. */
struct store_contents {
    const char *nspace;
    struct entry *job, *session;
    struct entry **nodes, **apps;
    struct entry **groups;   /* each has the keys of one or more ranks */
    uint32_t *group_of_rank; /* a growing array */
};

/* NULL if there is none. */
const pmix_value_t *entry_find(const struct entry *entries, const char *key);

/* As store_lay_out(). */
struct store_file *shmem2_lay_out(struct arena *arena, const struct store_contents *contents,
                                  const char *folder);
struct store_file *dstore_lay_out(struct arena *arena, const struct store_contents *contents,
                                  const char *folder, pmix_peer_t *peer);
