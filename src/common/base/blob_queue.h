/* Blobs that wait to be written, oldest first. A zeroed struct is an empty queue. */
#pragma once

#include <stdbool.h>
#include <sys/uio.h>

#include "base/blob.h"

struct blob_queue {
    struct blob **blobs;
    size_t first;  /* those before it are gone */
    size_t offset; /* into blobs[first] */
};

/* Shares the blob. */
void blob_queue_push(struct blob_queue *queue, struct blob *blob);
bool blob_queue_is_empty(const struct blob_queue *queue);
/* Points at most `room` parts at the oldest bytes, and returns how many it used. */
int blob_queue_peek(const struct blob_queue *queue, struct iovec *parts, int room);
void blob_queue_drop(struct blob_queue *queue, size_t bytes);
void blob_queue_clear(struct blob_queue *queue);
