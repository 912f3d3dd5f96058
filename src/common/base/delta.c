/* A delta is a list of steps, until the string is whole: a count of new bytes and these bytes, then
 * a count of bytes to copy from the base and their offset there. Numbers have seven bits to a byte,
 * the lowest first, and the eighth bit says that more follow. */
#include "base/delta.h"

#include <string.h>

#include "base/containers.h"

enum {
    /* A base is replaced once the deltas from it add up to this many times its length. So bases
     * cost a small part of what deltas do, and one that has ceased to fit does not stay. */
    USES_OF_BASE = 4
};

/* The shortest run of bytes that is searched for. */
struct block {
    char bytes[16];
};

struct delta_base {
    size_t references, spent;
    struct blob *bytes;
    struct {
        struct block key;
        size_t value;
    } * offsets; /* of its aligned blocks; only while it is recent */
};

struct delta {
    struct delta_base *base;
    uint8_t steps[]; /* behind the string's length */
};

static void put_number(char **steps, size_t number)
{
    for (; number >= 0x80; number >>= 7)
        arrput(*steps, (char)(number | 0x80));
    arrput(*steps, (char)number);
}

static size_t take_number(const uint8_t **steps)
{
    size_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*steps)++;
        number |= (size_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

static void put_step(char **steps, const char *new, size_t new_length, size_t copied, size_t offset)
{
    put_number(steps, new_length);
    bytes_append(steps, new, new_length);
    put_number(steps, copied);
    put_number(steps, offset);
}

static struct block block_at(const char *bytes)
{
    struct block block;
    memcpy(&block, bytes, sizeof block);
    return block;
}

/* Where the base has these bytes, or -1. */
static ptrdiff_t find_block(struct delta_base *base, const char *bytes)
{
    if (!base->offsets)
        for (size_t i = base->bytes->length / sizeof(struct block); i--;)
            hmput(base->offsets, block_at(base->bytes->data + i * sizeof(struct block)),
                  i * sizeof(struct block));
    ptrdiff_t entry = hmgeti(base->offsets, block_at(bytes));
    return entry < 0 ? -1 : (ptrdiff_t)base->offsets[entry].value;
}

/* A growing array, or NULL as soon as it is sure to be longer than `longest`. */
static char *find_steps(struct delta_base *base, const struct blob *target, size_t longest)
{
    const char *old = base->bytes->data, *new = target->data;
    char *steps = NULL;
    size_t done = 0;
    put_number(&steps, target->length);
    for (size_t at = 0; at + sizeof(struct block) <= target->length; at++) {
        ptrdiff_t from = find_block(base, new + at);
        if (from < 0 && arrlenu(steps) + at - done > longest + 2 * sizeof(struct block))
            break;
        if (from < 0)
            continue;
        for (; at > done && from > 0 && new[at - 1] == old[from - 1]; at--)
            from--;
        size_t length = 0, most = MIN(target->length - at, base->bytes->length - (size_t)from);
        while (length < most && new[at + length] == old[(size_t)from + length])
            length++;
        put_step(&steps, new + done, at - done, length, (size_t)from);
        done = at + length;
        at = done - 1;
    }
    if (done < target->length)
        put_step(&steps, new + done, target->length - done, 0, 0);
    if (arrlenu(steps) > longest)
        arrfree(steps);
    return steps;
}

static void retire(struct delta_store *store, struct delta_base *base)
{
    for (size_t i = 0; i < DELTA_BASES; i++)
        if (store->recent[i] == base)
            store->recent[i] = NULL;
    hmfree(base->offsets);
}

static struct delta_base *add_base(struct delta_store *store, const struct blob *bytes)
{
    size_t gap = 0;
    while (gap < DELTA_BASES - 1 && store->recent[gap])
        gap++;
    if (store->recent[gap])
        retire(store, store->recent[gap]);
    for (; gap; gap--)
        store->recent[gap] = store->recent[gap - 1];
    store->recent[0] = NEW(struct delta_base);
    store->recent[0]->bytes = blob_copy(bytes->data, bytes->length);
    return store->recent[0];
}

/* The shortest steps from any recent base. NULL if none saves half. */
static char *find_best_steps(struct delta_store *store, const struct blob *bytes,
                             struct delta_base **base)
{
    char *best = NULL;
    for (size_t i = 0; i < DELTA_BASES; i++) {
        size_t longest = best ? arrlenu(best) - 1 : bytes->length / 2;
        char *steps = store->recent[i] ? find_steps(store->recent[i], bytes, longest) : NULL;
        if (!steps)
            continue;
        arrfree(best);
        best = steps;
        *base = store->recent[i];
    }
    return best;
}

struct delta *delta_create(struct delta_store *store, const struct blob *bytes)
{
    struct delta_base *base = NULL;
    char *steps = find_best_steps(store, bytes, &base);
    if (steps && (base->spent += arrlenu(steps)) > USES_OF_BASE * bytes->length) {
        retire(store, base);
        arrfree(steps);
    }
    if (!steps) {
        base = add_base(store, bytes);
        put_number(&steps, bytes->length);
        put_step(&steps, NULL, 0, bytes->length, 0);
    }
    struct delta *delta = xrealloc(NULL, sizeof *delta + arrlenu(steps));
    delta->base = base;
    base->references++;
    memcpy(delta->steps, steps, arrlenu(steps));
    arrfree(steps);
    return delta;
}

struct blob *delta_restore(const struct delta *delta)
{
    const uint8_t *steps = delta->steps;
    struct blob *bytes = blob_create(take_number(&steps));
    for (char *next = bytes->data; next < bytes->data + bytes->length;) {
        size_t length = take_number(&steps);
        next = mempcpy(next, steps, length);
        steps += length;
        length = take_number(&steps);
        next = mempcpy(next, delta->base->bytes->data + take_number(&steps), length);
    }
    return bytes;
}

void delta_destroy(struct delta_store *store, struct delta *delta)
{
    if (delta && !--delta->base->references) {
        retire(store, delta->base);
        blob_release(delta->base->bytes);
        free(delta->base);
    }
    free(delta);
}
