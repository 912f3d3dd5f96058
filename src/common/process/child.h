/* Starts programs without blocking the loop, and tells when they have ended. */
#pragma once

#include "process/exec.h"
#include "process/procfs.h"

struct child;

/* `wait_status` is that of waitpid(). */
typedef void child_callback(void *context, int wait_status);

/* Either may be NULL. The child must not be used after a failure or after its end. */
struct child_events {
    /* `failure` is NULL if the program runs, and only then does `ended` follow. */
    void (*started)(void *context, const struct error *failure);
    child_callback *ended;
    /* `started` may be some 10 ms late, or come with `ended`, as by work_start_quietly(). */
    bool start_is_quiet;
};

/* Copies the plan. Its descriptors must stay open until `started`. */
struct child *child_spawn(const struct child_plan *plan, struct child_events events, void *context);
/* 0 for a moment after child_spawn(). */
pid_t child_pid(const struct child *child);
/* Signals its process group, also before it has called exec. */
void child_signal(struct child *child, int signal);
/* For `ended`: what it has used, with the children that it has waited for. */
struct process_usage child_usage(const struct child *child);

/* The process has ended, and is not reaped yet. */
typedef void orphan_callback(void *context, pid_t pid, struct process_usage usage);
/* For the children that were not started here. `ended` may be NULL. */
void children_watch_orphans(orphan_callback *ended, void *context);

/* Whether it was started here, and its end has not been reported yet. */
bool child_is_known(pid_t pid);
/* Reports all that have ended. Call it on SIGCHLD. */
void children_reap(void);
/* For a daemon that leaves: kills the helper of process/forker.h, if there is one. */
void children_end_forker(void);
/* Adds "exited with 1" or the like to the growing array *text. */
void child_describe_end(char **text, int wait_status);

/* A descriptor of /dev/null that stays open. */
int null_fd(void);
/* Raises the soft limit on descriptors to the hard one, makes room for many, and returns what the
 * limit was. Call it before there are threads. */
rlim_t open_files_raise(void);
