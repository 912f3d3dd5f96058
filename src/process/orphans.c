#include "process/orphans.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/containers.h"

static const rlim_t mark_base = 0x62726fULL << 32;

void orphans_mark_self(uint32_t job)
{
    setrlimit(RLIMIT_LOCKS, &(struct rlimit){mark_base | job, RLIM_INFINITY});
}

static uint32_t job_of(pid_t pid)
{
    struct rlimit limit;
    /* That fails for another user's process, which we could not kill either. */
    if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) < 0)
        return SPARED;
    return limit.rlim_cur >> 32 == mark_base >> 32 ? (uint32_t)limit.rlim_cur : NO_JOB;
}

struct orphan *orphans_list(bool (*skip)(pid_t pid))
{
    /* Most jobs leave nothing, and this is far cheaper than a look into /proc. */
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) < 0)
        return NULL;
    FILE *children = fopen("/proc/thread-self/children", "re");
    if (!children)
        return NULL;
    struct orphan *orphans = NULL;
    for (char word[16]; fscanf(children, "%15s", word) == 1;) {
        pid_t pid = (pid_t)strtol(word, NULL, 10);
        uint32_t job = skip && skip(pid) ? SPARED : job_of(pid);
        if (job != SPARED)
            arrput(orphans, ((struct orphan){pid, job}));
    }
    fclose(children);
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
