/* pmix_resident FILE: writes there its resident kB after PMIx_Init, and the host of the job's last
 * rank. Then it waits. */
#include <pmix.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    pmix_proc_t proc;
    pmix_value_t *size, *host;
    char line[100];
    if (argc < 2 || !freopen(argv[1], "w", stdout) || PMIx_Init(&proc, NULL, 0) != PMIX_SUCCESS)
        return 2;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        exit(2);
    fclose(file);
    proc.rank = PMIX_RANK_WILDCARD;
    if (PMIx_Get(&proc, PMIX_JOB_SIZE, NULL, 0, &size) != PMIX_SUCCESS)
        return 1;
    proc.rank = size->data.uint32 - 1;
    if (PMIx_Get(&proc, PMIX_HOSTNAME, NULL, 0, &host) != PMIX_SUCCESS)
        return 1;
    long pages = strtol(line + strcspn(line, " "), NULL, 10);
    printf("%ld %s\n", pages * sysconf(_SC_PAGESIZE) / 1000, host->data.string);
    fflush(stdout);
    pause();
}
