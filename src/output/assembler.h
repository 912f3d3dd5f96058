/* Cuts what one rank writes to one channel into whole lines, at the source. Pure. */
#pragma once

#include <stdbool.h>

#include "base/blob.h"

enum {
    MAX_LINE = 1 << 20
};

/* A zeroed struct with `block` set is ready. */
struct assembler {
    size_t block;          /* the size of stdio's buffer on this kind of descriptor */
    struct blob *fragment; /* the start of a line */
    size_t held;
    size_t unbroken; /* bytes since a read last ended where the rank meant it to */
    bool on_block_boundary;
    bool line_open; /* what was handed out last did not end in a newline */
};

/* Room for `size` more bytes. assembler_filled() must follow. */
void *assembler_space(struct assembler *assembler, size_t size);
/* Returns the lines that are now whole, or a piece of one above MAX_LINE, or NULL. */
struct blob *assembler_filled(struct assembler *assembler, size_t count);
/* Whether a fragment is held that the rank seems to have flushed on purpose. One that ends where
 * stdio's buffer ran full is only waiting for its rest. */
bool assembler_holds_prompt(const struct assembler *assembler);
/* Returns the fragment, or NULL. */
struct blob *assembler_flush(struct assembler *assembler);
