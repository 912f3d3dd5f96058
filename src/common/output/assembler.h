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
    size_t last_read;
    bool on_block_boundary, ends_large_write;
    bool line_open; /* what was handed out last did not end in a newline */
};

/* Room for `size` more bytes. assembler_filled() must follow. */
void *assembler_space(struct assembler *assembler, size_t size);
/* Returns the lines that are now whole, or a piece of one above MAX_LINE, or NULL. */
struct blob *assembler_filled(struct assembler *assembler, size_t count);
enum fragment {
    FRAGMENT_NONE,
    FRAGMENT_PROMPT,   /* the rank has flushed it on purpose */
    FRAGMENT_DOUBTFUL, /* it ends a write as large as a language's buffer, which may end anywhere */
    FRAGMENT_BLOCK,    /* it ends just where stdio's buffer runs full */
};

/* What the start of a line that is held seems to be. */
enum fragment assembler_fragment(const struct assembler *assembler);

/* Returns the fragment, or NULL. */
struct blob *assembler_flush(struct assembler *assembler);
