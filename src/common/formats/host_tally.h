/* Adds up the mentions of hosts, for the readers of host lists, host files and allocations. */
#pragma once

#include "formats/hostlist.h"

struct host_tally {
    struct arena *arena;
    struct host_list *list;
    struct host_index index;
    size_t mentions;
    size_t known;        /* hosts that the list had before */
    bool repeats;        /* one of the others was mentioned again */
    uint32_t *all_cores; /* a growing array of the hosts that were given as a:* */
};

/* Goes on from what the list holds already. */
struct host_tally host_tally_begin(struct arena *arena, struct host_list *list);
void host_tally_end(struct host_tally *tally);

/* Counts one mention of each host of a pattern such as r[1-2]n[01-08,12], in place of
 * mention->name. Slots of 0 mean the host's usable cores, or one if it is mentioned again. */
bool host_tally_add(struct host_tally *tally, const char *pattern, const HostSlots *mention,
                    struct error *error);
/* The same for patterns with commas between them, each with a count or not. A count there comes in
 * place of the mention's. The text is taken apart. */
bool host_tally_add_list(struct host_tally *tally, char *text, const HostSlots *mention,
                         struct error *error);
/* Gives one slot to each host that was only named. */
void host_tally_count_bare_names(struct host_tally *tally);
/* Reads a number of slots, which may be 0. */
bool host_slots_parse(const char *text, uint32_t *slots, struct error *error);
