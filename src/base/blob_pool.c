#include "base/blob_pool.h"

#include <sys/mman.h>

enum {
    SHORTEST = 32 * 1024,
    SLOT_SIZE = 576 * 1024,
    SLOTS = 24,
    /* The bytes start on a page. Some AMD processors copy many times slower when the target lies a
     * few bytes further into its page than the source does, as it would behind the header. */
    LEAD_IN = 4096 - sizeof(struct blob),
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
    return pool && length >= SHORTEST && length <= SLOT_SIZE - LEAD_IN - sizeof(struct blob);
}

struct blob *blob_pool_find(uint32_t number)
{
    if (!pool || !number || number > SLOTS)
        return NULL;
    return (struct blob *)(pool + (size_t)(number - 1) * SLOT_SIZE + LEAD_IN);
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
