/* pmi_fences COUNT [none|all]: each rank puts 64 bytes, waits for all and reads its neighbour's.
 * With `none` it only waits. With `all` it reads every rank's, as MPICH does on each host. Rank 0
 * prints the milliseconds for each fence after the first. */
#include "pmi.h"
#include "stopwatch.h"

int main(int argc, char **argv)
{
    int rank = number(getenv("PMI_RANK")), size = number(getenv("PMI_SIZE")),
        count = number(argv[1]);
    int reads = 1;
    if (argc > 2)
        reads = strcmp(argv[2], "none") == 0 ? 0 : size;
    char space[256];
    pmi("cmd=init pmi_version=1 pmi_subversion=1\n");
    const char *name = strstr(pmi("cmd=get_my_kvsname\n"), " kvsname=");
    if (!name || sscanf(name, " kvsname=%255s", space) != 1)
        return 2;
    double start = 0;
    for (int i = 0; i < count; i++) {
        if (reads)
            pmi("cmd=put kvsname=%s key=%d-%d value=%064d\n", space, i, rank, rank);
        pmi("cmd=barrier_in\n");
        for (int step = 1; step <= reads; step++)
            pmi("cmd=get kvsname=%s key=%d-%d\n", space, i, (rank + step) % size);
        start = i ? start : now_ms();
    }
    if (rank == 0 && count > 1)
        printf("%.2f\n", (now_ms() - start) / (count - 1));
    pmi("cmd=finalize\n");
    return 0;
}
