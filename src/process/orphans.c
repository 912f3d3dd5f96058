#include "process/orphans.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"

enum {
    LOOK_MS = 5,
    TERM_PATIENCE_MS = 1000,
};

static const rlim_t mark_base = 0x62726fULL << 32;

void orphans_mark_self(uint32_t job)
{
    setrlimit(RLIMIT_LOCKS, &(struct rlimit){mark_base | job, RLIM_INFINITY});
}

static uint32_t job_of(pid_t pid)
{
    struct rlimit limit;
    /* That fails for another user's process, and for our own in another group (sg, newgrp). */
    if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) < 0)
        return kill(pid, 0) == 0 ? NO_JOB : SPARED;
    return limit.rlim_cur >> 32 == mark_base >> 32 ? (uint32_t)limit.rlim_cur : NO_JOB;
}

static pid_t *list_children(void)
{
    /* Most jobs leave nothing, and this is far cheaper than a look into /proc. */
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) < 0)
        return NULL;
    FILE *file = fopen("/proc/thread-self/children", "re");
    if (!file)
        return NULL;
    pid_t *children = NULL;
    for (char word[16]; fscanf(file, "%15s", word) == 1;)
        arrput(children, (pid_t)strtol(word, NULL, 10));
    fclose(file);
    return children;
}

struct orphan *orphans_list(bool (*skip)(pid_t pid))
{
    pid_t *children = list_children();
    struct orphan *orphans = NULL;
    FOR_EACH (pid, children) {
        uint32_t job = skip && skip(*pid) ? SPARED : job_of(*pid);
        if (job != SPARED)
            arrput(orphans, ((struct orphan){*pid, job}));
    }
    arrfree(children);
    return orphans;
}

void orphans_kill_all(bool (*skip)(pid_t pid))
{
    for (struct orphan *orphans; (orphans = orphans_list(skip));) {
        FOR_EACH (orphan, orphans)
            kill(orphan->pid, SIGKILL);
        FOR_EACH (orphan, orphans)
            waitpid(orphan->pid, NULL, 0);
        arrfree(orphans);
    }
}

/* Signals the groups of our children in the session, and returns whether there were any. */
static bool signal_session(pid_t session, int signal)
{
    pid_t *children = list_children();
    bool found = false;
    FOR_EACH (pid, children) {
        if (getsid(*pid) != session)
            continue;
        found = true;
        pid_t group = getpgid(*pid);
        if (waitpid(*pid, NULL, WNOHANG) == 0)
            kill(group == session ? *pid : -group, signal);
    }
    arrfree(children);
    return found;
}

/* It polls, since a keeper has no loop, and this is only needed after a fault. */
static void await_session(pid_t session, unsigned patience_ms)
{
    for (unsigned waited = 0; waited < patience_ms && signal_session(session, 0); waited += LOOK_MS)
        usleep(LOOK_MS * 1000);
}

void orphans_end_session(pid_t session, unsigned patience_ms)
{
    await_session(session, patience_ms);
    if (!signal_session(session, SIGTERM))
        return;
    await_session(session, TERM_PATIENCE_MS);
    signal_session(session, SIGKILL);
}
