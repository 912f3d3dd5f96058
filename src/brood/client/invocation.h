/* A command line, understood. The parser fills this in, and a command carries it out. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "schema/schema.h"

struct invocation {
    struct arena arena;
    const char *dvm_name; /* --dvm or $BROOD_DVM, or NULL */
    /* The DVM to start: for `start` and `doctor`, and for `run` and `batch` without dvm_name. */
    DvmSpec *dvm;
    /* For `run` and `submit`; for `batch` it has no apps. Of its context, the client fills in
     * what client/run.h says; the parser all else, and `cwd`. */
    JobSpec *job;
    Format *format; /* never NULL */
    bool verbose;
    bool dry_run;  /* print the placement and start nothing */
    bool show_map; /* print it to stderr and go on */

    char **operands; /* JOB... */
    size_t operand_count;
    int signal;        /* kill -s */
    bool json;         /* ps, hosts */
    bool all;          /* ps --all: finished jobs too */
    bool force;        /* stop */
    bool only_new;     /* attach --new */
    ListHosts *adding; /* hosts; never NULL there */
};

/* A job is kept packed, and without what all jobs share, so that a long file takes little room. */
struct batch_entry {
    unsigned line;
    const char *text; /* its words, for the summary */
    uint8_t *packed;
    size_t length;
};

/* The jobs of a batch file, which has been checked in full. */
struct batch {
    const char *file;
    const JobSpec *common;
    struct batch_entry *entries;
    size_t n_entries;
    /* Unpacks one job into the arena. Its context borrows from `common`. */
    JobSpec *(*job)(const struct batch *batch, size_t index, struct arena *arena);
};
