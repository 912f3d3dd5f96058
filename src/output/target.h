/* The files and descriptors that a sink writes to. A file is made on first use, and only so many
 * are open at a time. */
#pragma once

#include "base/error.h"

struct target {
    int fd;     /* -1 for a file that is not open */
    char *path; /* NULL for stdout and stderr */
    char *stem; /* if set, `path` is STEM.out, and becomes STEM.N.out where that exists */
    bool created, enlarged;
};

/* A zeroed struct is ready. */
struct target_set {
    bool in_daemon;
    struct target **open;
    struct error failure; /* the first; a closed pipe has status 128 + SIGPIPE and no text */
};

bool target_open(struct target_set *set, struct target *target);
/* It blocks. */
void target_write(struct target_set *set, struct target *target, const char *data, size_t length);
/* Closes every file. */
void target_set_close(struct target_set *set);
