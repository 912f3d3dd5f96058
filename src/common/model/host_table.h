/* The hosts that take jobs, in the order that ranks follow, kept so that placing a job takes time
 * for the hosts that it names or needs, and not for all. The result is always that of place_job()
 * on the whole table. */
#pragma once

#include "formats/host_name.h"
#include "model/placement.h"

struct host_table {
    struct host_resources *hosts; /* a growing array; an index into it is a position */
    uint64_t slots, free;         /* of all of them */
    uint32_t widest_slot;         /* the largest cpus_per_slot */
    struct host_index names;
    /* A binary tree in an array. Each entry has the most free slots of any host below it. */
    uint32_t *most_free;
    size_t leaves;
};

/* Slots of one host that are free for one family alone. */
struct reservation {
    uint32_t position, slots;
};

/* What is particular to a job's family. Both lists are growing arrays. */
struct host_view {
    uint32_t *local; /* the positions that "localhost" means */
    struct reservation *reservations;
    bool reserved_only; /* nothing else is free */
};

/* Takes over a growing array, none of whose hosts is `local` or has no slots. */
void host_table_init(struct host_table *table, struct host_resources *hosts);
void host_table_clear(struct host_table *table);
void host_table_update(struct host_table *table, size_t position, uint32_t free, uint32_t excess);
/* The first position from `from` on with that many free slots, or the number of hosts. */
size_t host_table_next_free(const struct host_table *table, size_t from, uint32_t slots);

/* As place_job(). */
enum place_result host_table_place(struct arena *arena, struct host_table *table,
                                   const struct host_view *view, const JobSpec *spec,
                                   enum place_mode mode, Layout **layout, struct error *error);
/* As placement_least_slots(). */
uint32_t host_table_least_slots(struct host_table *table, const struct host_view *view,
                                const JobSpec *spec);
/* Whether the job may use every host. If not, appends to a growing array the daemons of those that
 * it may use; hosts with no free slot may be left out. */
bool host_table_list_usable(struct host_table *table, const struct host_view *view,
                            const JobSpec *spec, uint32_t **daemons);
