/* Room for large blobs in memory that a daemon shares with its brood-tls, and a private DVM's head
 * also with the command that forked it, so that bulk passes between them by number. Copying it
 * through a socket would be a quarter of all the work that a large output costs. Without a pool, or
 * when it is full, blobs are on the heap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/blob.h"

/* The first call makes the pool. All return its descriptor, or -1 if the limits left no room.
 * Pages are taken only when they are used. */
int blob_pool_create(void);
/* Takes up the pool of another process. */
bool blob_pool_join(int fd);
bool blob_pool_exists(void);

/* Whether a blob of this length belongs in the pool. */
bool blob_pool_suits(size_t length);
/* A free blob with one reference, or NULL. It is free again when it has none. */
struct blob *blob_pool_take(void);

/* The blob's number, from 1, or 0 if it is not in the pool. Accepts NULL. */
uint32_t blob_pool_number(const struct blob *blob);
/* NULL for a number that no blob has. */
struct blob *blob_pool_find(uint32_t number);
