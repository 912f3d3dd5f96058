/* Keeps many byte strings that resemble one another in little memory. Each is stored as the
 * difference from a base, which is an earlier one of them, kept whole. */
#pragma once

#include "base/blob.h"

enum {
    DELTA_BASES = 4
};

/* The bases that a new string is compared with. A zeroed struct is empty, and it is empty again
 * when all its deltas are gone. */
struct delta_store {
    struct delta_base *recent[DELTA_BASES]; /* the newest first; may have gaps */
};

struct delta *delta_create(struct delta_store *store, const struct blob *bytes);
/* A new blob, equal to the one that was stored. */
struct blob *delta_restore(const struct delta *delta);
/* Accepts NULL. */
void delta_destroy(struct delta_store *store, struct delta *delta);
