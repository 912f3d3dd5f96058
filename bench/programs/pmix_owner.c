/* pmix_owner BYTES PROGRAM [ARG...]: a PMIx tool that spawns one rank and waits for so many bytes
 * of its stdout, which libpmix writes to ours. */
#include <pmix_tool.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int ends[2];
    pmix_proc_t me;
    if (argc < 3 || pipe(ends) < 0 || dup2(ends[1], STDOUT_FILENO) < 0 ||
        PMIx_tool_init(&me, NULL, 0) != PMIX_SUCCESS)
        return 2;
    pmix_info_t forward;
    PMIx_Info_load(&forward, PMIX_FWD_STDOUT, &(bool){true}, PMIX_BOOL);
    pmix_app_t app = {.cmd = argv[2], .argv = argv + 2, .maxprocs = 1};
    pmix_nspace_t job;
    if (PMIx_Spawn(&forward, 1, &app, 1, job) != PMIX_SUCCESS)
        return 1;
    static char bytes[1 << 16];
    for (long left = strtol(argv[1], NULL, 10); left > 0;)
        left -= read(ends[0], bytes, sizeof bytes);
    return PMIx_tool_finalize() != PMIX_SUCCESS;
}
