/* soak_rank FAMILY DEPTH LINES ENDING [SIZE...]: prints its lines; then rank 0 spawns a job of the
 * first SIZE with the rest. ENDING is "hang" for all ranks, or else the status of the last job. */
#include "pmi.h"

enum {
    FIRST_SIZE = 5
};

static void spawn_next(int argc, char **argv)
{
    char words[1024];
    int length = snprintf(words, sizeof words, "arg1=%s\narg2=%d\narg3=%s\narg4=%s\n", argv[1],
                          number(argv[2]) + 1, argv[3], argv[4]);
    for (int i = FIRST_SIZE + 1; i < argc; i++)
        length +=
            snprintf(words + length, sizeof words - (size_t)length, "arg%d=%s\n", i - 1, argv[i]);
    pmi("mcmd=spawn\nnprocs=%s\nexecname=%s\ntotspawns=1\nspawnssofar=1\nargcnt=%d\n%sendcmd\n",
        argv[FIRST_SIZE], argv[0], argc - 2, words);
}

int main(int argc, char **argv)
{
    if (argc < FIRST_SIZE)
        return 2;
    int rank = number(getenv("PMI_RANK"));
    pmi("cmd=init pmi_version=1 pmi_subversion=1\n");
    for (int line = 0; line < number(argv[3]); line++)
        printf("%s %s %d %d\n", argv[1], argv[2], rank, line);
    fflush(stdout);
    pmi("cmd=barrier_in\n");
    if (rank == 0 && argc > FIRST_SIZE)
        spawn_next(argc, argv);
    if (strcmp(argv[4], "hang") == 0)
        pause();
    pmi("cmd=finalize\n");
    return argc > FIRST_SIZE ? 0 : number(argv[4]);
}
