/* pmix_puller BYTES COMMAND...: a PMIx tool that pulls the stdout of every job, runs a command that
 * starts one, and waits for so many bytes. */
#include <pmix_tool.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/wait.h>

static long awaited;
static sem_t complete;

static void on_output(size_t handler, pmix_iof_channel_t channel, pmix_proc_t *source,
                      pmix_byte_object_t *bytes, pmix_info_t *infos, size_t count)
{
    awaited -= (long)bytes->size;
    if (awaited <= 0)
        sem_post(&complete);
}

int main(int argc, char **argv, char **env)
{
    pmix_proc_t me, everybody = {.rank = PMIX_RANK_WILDCARD};
    if (argc < 3 || sem_init(&complete, 0, 0) < 0 || PMIx_tool_init(&me, NULL, 0) != PMIX_SUCCESS)
        return 2;
    awaited = strtol(argv[1], NULL, 10);
    int status;
    if (PMIx_IOF_pull(&everybody, 1, NULL, 0, PMIX_FWD_STDOUT_CHANNEL, on_output, NULL, NULL) < 0 ||
        posix_spawnp(&(pid_t){0}, argv[2], NULL, NULL, argv + 2, env) != 0 || wait(&status) < 0 ||
        status != 0)
        return 1;
    sem_wait(&complete);
    return PMIx_tool_finalize() != PMIX_SUCCESS;
}
