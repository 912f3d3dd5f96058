#include "node/pmix_store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "model/large_job.h"
#include "model/layout.h"
#include "model/namespace.h"
#include "process/job_folders.h"
#include "process/scratch.h"

enum {
    /* Each process that calls PMIx_Init takes one for good. */
    LOCKS_FOR_EACH_RANK = 16,
    MUTEX_SIZE = 64,
};

/* The start of ds21's file of locks. A number for each follows, and then two mutexes for each. All
 * may be zeros, since no writer ever takes a lock. */
struct locks {
    size_t file_size;
    uint32_t count;
    size_t mutex_size, mutexes_at;
};

static void make_file(const char *path, size_t size, const void *start, size_t start_size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0 && (posix_fallocate(fd, 0, (off_t)size) || !fd_write_all(fd, start, start_size)))
        unlink(path);
    fd_close(&fd);
}

static void make_locks(const char *path, uint32_t count)
{
    size_t mutexes_at = roundup(sizeof(struct locks) + count * sizeof(int32_t), MUTEX_SIZE);
    struct locks locks = {mutexes_at + (size_t)count * 2 * MUTEX_SIZE, count, MUTEX_SIZE,
                          mutexes_at};
    make_file(path, locks.file_size, &locks, sizeof locks);
}

/* A client that misses one of them, or finds no lock left, keeps its own copy instead. */
void pmix_store_make_files(const Launch *launch, const struct self *identity)
{
    const Layout *layout = launch->layout;
    if (!job_is_large(layout))
        return;
    struct arena arena = {0};
    const char *folder = job_folder(&arena, scratch_shm_folder(), launch->job);
    scratch_create_in_shm(folder);
    make_locks(arena_printf(&arena, "%s/smlockseg-%s", folder,
                            namespace_format(&arena, identity->dvm->unique, launch->job)),
               layout_rank_count(layout, (size_t)layout_find_daemon(layout, identity->daemon)) *
                   LOCKS_FOR_EACH_RANK);
    make_file(arena_printf(&arena, "%s/" DSTORE_INDEX_FILE, folder), DSTORE_INDEX_SIZE, "", 0);
    arena_clear(&arena);
}

/* A client takes the store of the list that it has, or else hash. libpmix 3 also makes the list its
 * setting of which stores to load, over a site's own, and fails for one that it lacks. For it, the
 * ^ leaves only hash. */
void pmix_store_preset(struct env *env, const struct local_job *job)
{
    bool large = job_is_large(job->launch->layout);
    env_preset(env, "PMIX_GDS_MODULE", large ? "^ds12,shmem2,ds21" : "hash");
    if (large)
        env_preset(env, "PMIX_DSTORE_21_BASE_PATH",
                   job_folder(&env->arena, scratch_shm_folder(), job->id));
}
