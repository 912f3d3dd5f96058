/* The commands, and what the help says about each. */
#pragma once

#include <stddef.h>

/* Bits of a set: the places where an option may stand. */
enum command_id {
    RUN = 1 << 0,
    SUBMIT = 1 << 1,
    BATCH = 1 << 2,
    START = 1 << 3,
    STOP = 1 << 4,
    ATTACH = 1 << 5,
    WAIT = 1 << 6,
    KILL = 1 << 7,
    PS = 1 << 8,
    HOSTS = 1 << 9,
    MULTI_PROG = 1 << 10,
    DOCTOR = 1 << 11,
    HELP = 1 << 12,
    MPIEXEC = 1 << 13,    /* `run` under the name mpiexec or mpirun */
    BATCH_LINE = 1 << 14, /* a line of a batch file */
    EVENTS = 1 << 15,
    STACKS = 1 << 16,

    TAKES_PROGRAM = RUN | MPIEXEC | SUBMIT | BATCH_LINE,
};

struct command {
    const char *name;
    enum command_id id;
    const char *needs;    /* an operand that it cannot do without, or NULL */
    size_t most_operands; /* apart from programs */
    const char *usage;    /* after the name */
    const char *summary;
    const char *details;
    const char *example;
};

/* Ends with an entry that has no name. */
extern const struct command commands[];
extern const struct command mpiexec_command;

/* NULL if there is none of that name. */
const struct command *command_find(const char *name);
