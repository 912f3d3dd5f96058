#include "output/assembler.h"

#include <string.h>

enum {
    /* Python's buffers have 4 and 8 kB, but are written when the next piece would not fit. */
    SMALLEST_FULL_BUFFER = 2048
};
void *assembler_space(struct assembler *assembler, size_t size)
{
    assembler->fragment = blob_resize(assembler->fragment, assembler->held + size);
    return assembler->fragment->data + assembler->held;
}

/* Hands out the first `length` bytes that are held. */
static struct blob *cut(struct assembler *assembler, size_t length)
{
    struct blob *front = assembler->fragment;
    assembler->held -= length;
    assembler->fragment = assembler->held ? blob_copy(front->data + length, assembler->held) : NULL;
    if (!length) {
        blob_release(front);
        return NULL;
    }
    assembler->line_open = front->data[length - 1] != '\n';
    return blob_resize(front, length);
}

struct blob *assembler_filled(struct assembler *assembler, size_t count)
{
    const char *start = assembler->fragment->data, *fresh = start + assembler->held;
    assembler->held += count;
    if (count) {
        /* A write that fills the pipe comes in several reads, the last of which may be short. */
        assembler->ends_large_write =
            count >= SMALLEST_FULL_BUFFER ||
            (assembler->unbroken && assembler->last_read >= assembler->block);
        assembler->last_read = count;
        assembler->unbroken = fresh[count - 1] == '\n' ? 0 : assembler->unbroken + count;
        assembler->on_block_boundary =
            count % assembler->block == 0 || assembler->unbroken % assembler->block == 0;
    }
    const char *newline = memrchr(fresh, '\n', count);
    if (newline)
        return cut(assembler, (size_t)(newline + 1 - start));
    if (assembler->held > MAX_LINE || !assembler->held)
        return cut(assembler, assembler->held);
    assembler->fragment = blob_resize(assembler->fragment, assembler->held);
    return NULL;
}

enum fragment assembler_fragment(const struct assembler *assembler)
{
    if (!assembler->held)
        return FRAGMENT_NONE;
    if (assembler->on_block_boundary)
        return FRAGMENT_BLOCK;
    bool redraws_line = memchr(assembler->fragment->data, '\r', assembler->held - 1);
    return assembler->ends_large_write && !redraws_line ? FRAGMENT_DOUBTFUL : FRAGMENT_PROMPT;
}

struct blob *assembler_flush(struct assembler *assembler)
{
    assembler->unbroken = 0;
    return cut(assembler, assembler->held);
}
