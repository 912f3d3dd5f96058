#include "base/blob_pool.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"

enum {
    SHORTEST = 32 * 1024,
    SLOT_SIZE = 576 * 1024,
    SLOTS = 24,
    POOL_SIZE = SLOTS * SLOT_SIZE,
    /* The bytes start on a page. Some AMD processors copy many times slower when the target lies a
     * few bytes further into its page than the source does, as it would behind the header. */
    LEAD_IN = 4096 - sizeof(struct blob),
};

static char *pool;

bool blob_pool_join(int fd)
{
    void *memory = mmap(NULL, POOL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    pool = memory == MAP_FAILED ? NULL : memory;
    return pool;
}

int blob_pool_create(void)
{
    static int fd = -1;
    static bool tried;
    if (tried)
        return fd;
    tried = true;
    /* Under a lower `ulimit -f`, giving it its size would raise SIGXFSZ. */
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) < 0 || file_size.rlim_cur < POOL_SIZE)
        return fd;
    fd = memfd_create("brood", MFD_CLOEXEC);
    if (fd >= 0 && (ftruncate(fd, POOL_SIZE) < 0 || !blob_pool_join(fd)))
        fd_close(&fd);
    return fd;
}

bool blob_pool_exists(void)
{
    return pool;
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
    return pool && offset < POOL_SIZE ? (uint32_t)(offset / SLOT_SIZE) + 1 : 0;
}
