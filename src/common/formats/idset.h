/* Sets of ranks, such as 0-3,8: Flux's RFC 22, but in any order and with leading zeros allowed.
 *
 *     set   = list | "[" list "]"
 *     list  = [ range { "," range } ]
 *     range = id [ "-" id ]
 *
 * Like Flux, the parser passes over spare commas, except at the end. */
#pragma once

#include "base/error.h"
#include "schema/schema.h"

enum {
    LARGEST_ID = INT32_MAX
};

/* No id is in it twice. */
struct idset {
    RankRange *ranges; /* in the order written */
    size_t count;
};

bool idset_parse(struct arena *arena, const char *text, struct idset *set, struct error *error);
/* Puts the ranges in ascending order. */
void idset_sort(struct idset *set);
uint32_t idset_size(const struct idset *set);

/* Ascending ids as ranges. */
char *idset_format(struct arena *arena, const uint32_t *ids, size_t count);
