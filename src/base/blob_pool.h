/* Room for large blobs in memory that a private DVM's head shares with the command that forked it,
 * so that bulk passes between them by number. Copying it through their socket would be a quarter of
 * all the work that a large output costs. Without a pool, or when it is full, blobs are on the
 * heap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/blob.h"

/* Call it before the fork. Pages are taken only when they are used. */
void blob_pool_create(void);

/* Whether a blob of this length belongs in the pool. */
bool blob_pool_suits(size_t length);
/* A free blob with one reference, or NULL. It is free again when it has none. */
struct blob *blob_pool_take(void);

/* The blob's number, from 1, or 0 if it is not in the pool. Accepts NULL. */
uint32_t blob_pool_number(const struct blob *blob);
/* NULL for a number that no blob has. */
struct blob *blob_pool_find(uint32_t number);
