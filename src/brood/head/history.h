/* The last 1 MiB that a family wrote, for watchers who come late. A zeroed struct with `dropped`
 * set is empty. */
#pragma once

#include "base/blob.h"
#include "schema/schema.h"

enum {
    HISTORY_BYTES = 1 << 20
};

/* One Output, with less overhead. */
struct piece {
    uint32_t job, rank, daemon;
    uint8_t channel;
    bool last;
    bool reaches_root; /* by inheritance; the job itself may be forgotten before its output is */
    uint64_t time_us;
    struct blob *bytes;
};

struct history {
    struct piece *pieces; /* a growing array */
    size_t first;         /* those before it are gone */
    size_t bytes;
    /* The first of brood's messages among those that are gone, since they say why a job failed. */
    struct piece *old_notices;
    void (*dropped)(void *context, uint32_t job, size_t bytes);
    void *context;
};

/* Shares the piece's bytes. */
void history_add(struct history *history, struct piece piece);
/* Cuts it down to HISTORY_BYTES, at the start of a line if there is one. history_add() leaves the
 * oldest piece whole, since most histories are never read. */
void history_trim(struct history *history);
/* The memory that it takes. */
size_t history_size(const struct history *history);
void history_clear(struct history *history);
