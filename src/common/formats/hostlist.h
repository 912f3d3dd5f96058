/* Host names and lists of them, such as a:2,n[01-64]. */
#pragma once

#include "base/error.h"
#include "formats/host_name.h"
#include "schema/schema.h"

/* Consecutive mentions of one host. */
struct host_run {
    uint32_t host;  /* an index */
    uint32_t slots; /* 0: all that it has */
    uint32_t mentions;
};

/* Each host once, in the order of first mention. A zeroed struct is an empty list. `hosts` is in an
 * arena and grows as PB_APPEND grows a field, so it can become one. */
struct host_list {
    HostSlots **hosts;
    size_t count;
    struct host_run *runs; /* the written order */
    size_t n_runs;
    bool hydra_counts; /* a count was written as in a:4, which mpirun does not take in a file */
};

/* Adds the hosts of a text such as a:2,b,me@c,n[01-64]:4,[fe80::1]:2. A mention is one slot unless
 * it has a count, and the mentions of a host add up. */
bool hostlist_parse(struct arena *arena, const char *text, struct host_list *list,
                    struct error *error);
/* Adds the slots of other hosts to the list in the same way, and changes none of them. */
bool hostlist_merge(struct arena *arena, HostSlots *const *hosts, size_t count,
                    struct host_list *list, struct error *error);
/* The name with `steps` added to its last number, if it has one: n09-ib and 2 give n11-ib. */
char *hostlist_name_after(struct arena *arena, const char *name, uint32_t steps);
/* The names in short, as in n[1-3],big. */
char *hostlist_compress(struct arena *arena, const char *const *names, size_t count);
