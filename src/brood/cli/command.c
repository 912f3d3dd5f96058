#include "cli/command.h"

#include "base/text.h"

static const char program_usage[] = "[OPTIONS] PROGRAM [ARG...] [: [OPTIONS] PROGRAM [ARG...]]...";

const struct command commands[] = {
    {"run", RUN, NULL, 0, program_usage, "Run a job, and wait for it and all that it spawns",
     "With --dvm or $BROOD_DVM the job goes to that DVM. Otherwise it gets a private one, which "
     "ends with it. The status is that of the first failure.",
     "brood run --host node1:2,node2:2 -n 1 ./manager"},
    {"submit", SUBMIT, NULL, 0, program_usage, "Start a job in a DVM, and print its number",
     "The output goes to brood-NAME-NUMBER.out, which is made on first use.",
     "brood wait $(brood submit -n 4 ./solver input.dat)"},
    {"batch", BATCH, "a file", 1, "[OPTIONS] FILE", "Run each line of a file as a job",
     "A line holds the arguments of a run, where -n defaults to 1. The jobs queue for slots. "
     "Options given here are defaults for every line. FILE may be a pipe, or - for standard input.",
     "seq 100 | sed 's|.*|-n 2 ./solver case&.dat|' | brood batch -"},
    {"start", START, NULL, 0, "[OPTIONS]", "Start a persistent DVM in the background",
     "Returns when the daemon of every host is ready.",
     "brood start --name work --host 'n[01-08]:16'"},
    {"stop", STOP, NULL, 0, "[OPTIONS]", "End a DVM",
     "Leaves no process or file behind. While jobs run it asks for --force.",
     "brood stop --dvm work"},
    {"attach", ATTACH, "a job", 1, "[OPTIONS] JOB",
     "Watch the output of a job and all that it spawns",
     "Shows the last 1 MiB and then what follows, and ends with the family's status. Leaving does "
     "not harm the job. JOB is a number, a name or a PMIx namespace.",
     "brood attach --label 3"},
    {"wait", WAIT, "a job", SIZE_MAX, "[OPTIONS] JOB... | --all",
     "Wait for jobs and all that they spawn",
     "The status is that of the first job named that failed. For several rounds of submit and "
     "wait, use --all --new.",
     "brood wait 3 4"},
    {"events", EVENTS, NULL, 1, "[OPTIONS] [JOB]", "Follow the states of jobs, as lines of JSON",
     "With JOB, gives that family's events from its beginning and ends with it. Without, gives "
     "those of every job that has not ended, until the DVM stops.",
     "brood events 3"},
    {"kill", KILL, "a job", SIZE_MAX, "[OPTIONS] JOB[.RANK]... | --all",
     "Send a signal to jobs and all that they spawn, or to single ranks",
     "For a job, INT, TERM and HUP are followed by KILL after its grace time. A rank only gets the "
     "signal.",
     "brood kill -s USR1 3"},
    {"ps", PS, NULL, 1, "[OPTIONS] [--ranks [JOB]]", "List the jobs of a DVM, or their ranks",
     "Draws each family as a tree, with each job's state, its place and what it waits for.",
     "brood ps --all --json"},
    {"stacks", STACKS, NULL, 1, "[OPTIONS] [JOB]", "Show where the ranks of a job are",
     "Prints the call stacks of a job and all that it spawns, or of every job. Equal stacks are "
     "shown once, the rarest first. The job runs on.",
     "brood stacks 3"},
    {"hosts", HOSTS, NULL, 0, "[OPTIONS]", "List the hosts of a DVM, or add, drain or remove some",
     "Shows the used and free slots of each.", "brood hosts --add n09:16"},
    {"multi-prog", MULTI_PROG, "a file", 1, "[-n RANKS] FILE",
     "Become the program that a multi-prog file gives this rank",
     "Works under any launcher: the rank comes from PMIx, PMI, Flux or Slurm, in that order. The "
     "file is in Flux's format; see brood-files(5). As in Flux, -n names ranks for a dry run: -n 4 "
     "is rank 4 alone. To start four ranks, use brood run -n 4 --multi-prog FILE.",
     "srun -n 4 brood multi-prog job.conf"},
    {"doctor", DOCTOR, NULL, 0, "[OPTIONS]", "Find out why a set of hosts will not work",
     "Checks on each host the login, brood's path and version, the working directory, the limits "
     "and libpmix, and that the host reaches the next by TCP. The status is 1 if a job would fail.",
     "brood doctor --hostfile hosts.txt"},
    {"help", HELP, NULL, 1, "[COMMAND]", "Explain a command and its options",
     "Without a command, lists them all.", "brood help run"},
    {0},
};

const struct command mpiexec_command = {
    "run",
    MPIEXEC,
    NULL,
    0,
    program_usage,
    "Run a job in place of Open MPI's mpirun or MPICH's mpiexec",
    "This is brood run, except that -N and -c mean what they do to mpirun.",
    "mpiexec -n 4 ./solver",
};

const struct command *command_find(const char *name)
{
    for (const struct command *command = commands; command->name; command++) {
        if (text_equal(command->name, name))
            return command;
    }
    return NULL;
}
