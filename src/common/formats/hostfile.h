/* Host files, as Open MPI (a slots=4), Hydra (a:4) and Slurm (a*4,n[1-3]) spell them. */
#pragma once

#include "formats/hostlist.h"
#include "formats/lines.h"

/* What a host gets that a file names once and without a count. */
enum lone_host {
    LONE_HOST_ALL_CORES, /* --hostfile, unless the file repeats a name: then it has a line a slot */
    LONE_HOST_ONE_SLOT,  /* Hydra's file, or a scheduler's */
    LONE_HOST_BY_SPELLING, /* one slot if the file has counts as in a:4, else as for --hostfile */
};

/* Adds the file's hosts to the list. A file with no host is an error. */
bool hostfile_read(struct arena *arena, const char *path, enum lone_host lone,
                   struct host_list *list, struct error *error);
/* The same for lines that are open already. */
bool hostfile_parse(struct arena *arena, struct lines *lines, enum lone_host lone,
                    struct host_list *list, struct error *error);
