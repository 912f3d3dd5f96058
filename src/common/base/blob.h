/* Bytes with shared ownership, so that output is queued for several readers without a copy. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

struct blob {
    atomic_uint references;
    size_t length;
    char data[];
};

/* The bytes are not initialised. */
struct blob *blob_create(size_t length);
struct blob *blob_copy(const void *data, size_t length);
/* These three accept NULL, which stands for no bytes. */
struct blob *blob_hold(struct blob *blob);
void blob_release(struct blob *blob);
size_t blob_length(const struct blob *blob);
/* For a blob that is not shared yet, or NULL. New bytes are not initialised. */
struct blob *blob_resize(struct blob *blob, size_t length);
