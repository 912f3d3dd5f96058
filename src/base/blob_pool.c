#include "base/blob_pool.h"

#include <sys/mman.h>

enum {
    /* Above what a first read from a pipe takes, so that short outputs touch no page here. */
    SHORTEST = 80 * 1024,
    SLOT_SIZE = 320 * 1024,
    SLOTS = 32,
};

static char *pool;

void blob_pool_create(void)
{
    void *memory = mmap(NULL, (size_t)SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    pool = memory == MAP_FAILED ? NULL : memory;
}

bool blob_pool_suits(size_t length)
{
    return pool && length >= SHORTEST && length <= SLOT_SIZE - sizeof(struct blob);
}

struct blob *blob_pool_find(uint32_t number)
{
    return pool && number && number <= SLOTS
               ? (struct blob *)(pool + (size_t)(number - 1) * SLOT_SIZE)
               : NULL;
}

struct blob *blob_pool_take(void)
{
    for (uint32_t number = 1; number <= SLOTS; number++) {
        struct blob *blob = blob_pool_find(number);
        if (atomic_compare_exchange_strong(&blob->references, &(unsigned){0}, 1))
            return blob;
    }
    return NULL;
}

uint32_t blob_pool_number(const struct blob *blob)
{
    uintptr_t offset = (uintptr_t)blob - (uintptr_t)pool;
    return pool && offset < (size_t)SLOTS * SLOT_SIZE ? (uint32_t)(offset / SLOT_SIZE) + 1 : 0;
}
