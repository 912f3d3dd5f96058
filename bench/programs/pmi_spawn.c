/* pmi_spawn COUNT: spawns that many copies of itself, which only meet in a barrier. */
#include "pmi.h"

int main(int argc, char **argv)
{
    pmi("cmd=init pmi_version=1 pmi_subversion=1\n");
    if (argc > 1)
        pmi("mcmd=spawn\nnprocs=%d\nexecname=%s\ntotspawns=1\nspawnssofar=1\nargcnt=0\nendcmd\n",
            number(argv[1]), argv[0]);
    else
        pmi("cmd=barrier_in\n");
    pmi("cmd=finalize\n");
    return 0;
}
