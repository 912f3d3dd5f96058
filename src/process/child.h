/* Starts programs, and tells when they have ended. */
#pragma once

#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

enum {
    MAX_CHILD_FDS = 5
};

/* What is zero or NULL is inherited. The child leads a process group. */
struct child_plan {
    char *const *argv;
    char *const *env;
    const char *search; /* folders for an argv[0] without a slash, with colons between them */
    const char *cwd;
    struct {
        int from, to;
    } fds[MAX_CHILD_FDS];
    int fd_count;
    const uint32_t *umask;
    rlim_t open_files;
    const cpu_set_t *cpus;
    size_t cpus_size;
    const uint32_t *job; /* marks it and all its descendants, for process/orphans.h */
    bool keeps_blocked_signals;
    int death_signal; /* what it gets when the caller dies */
};

/* `wait_status` is that of waitpid(). */
typedef void child_callback(void *context, int wait_status);

void child_plan_fd(struct child_plan *plan, int from, int to);
/* Returns once the program runs, or -1 with the status that a shell would give. */
pid_t child_start(const struct child_plan *plan, child_callback *ended, void *context,
                  struct error *error);
/* Runs the program to its end, and returns what it wrote as fd_read_all() does. */
char *child_output(struct arena *arena, char *program, bool with_stderr, size_t *length,
                   struct error *error);
/* Whether it was started here, and its end has not been reported yet. */
bool child_is_known(pid_t pid);
/* Reports all that have ended. Call it on SIGCHLD. */
void children_reap(void);
/* Adds "exited with 1" or the like to the growing array *text. */
void child_describe_end(char **text, int wait_status);

/* A descriptor of /dev/null that stays open. */
int null_fd(void);
/* Raises the soft limit on descriptors to the hard one, and returns what it was. */
rlim_t open_files_raise(void);
