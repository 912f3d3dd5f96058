#include "process/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/text.h"
#include "base/work.h"
#include "process/forker.h"

enum {
    /* Once a process has threads, Linux takes some 10 ms for each doubling of its table of
     * descriptors. This is enough for a thousand ranks. */
    ROOM_FOR_FILES = 4096
};

struct child {
    struct child_events events;
    void *context;
    struct exec_handle handle;
    /* These are the thread's until it is done. */
    struct arena arena;
    struct child_plan plan;
    bool uses_forker, forker_failed;
    pid_t pid;
    bool runs;
    struct error error;

    bool reaped; /* before the thread was done */
    int wait_status;
    struct process_usage usage;
    LIST_ENTRY(child) among_starting;
};

static LIST_HEAD(, child) starting;
static struct {
    pid_t key;
    struct child *value;
} * started;
static struct {
    orphan_callback *ended;
    void *context;
} orphans;
static struct child *forker;

static struct child_plan copy_plan(struct arena *arena, struct child_plan plan)
{
    char *const *env = plan.env ? plan.env : environ;
    plan.argv = text_copy_words(arena, plan.argv, text_count_words(plan.argv));
    plan.env = text_copy_words(arena, env, text_count_words(env));
    plan.search = plan.search ? arena_strdup(arena, plan.search) : NULL;
    plan.cwd = plan.cwd ? arena_strdup(arena, plan.cwd) : NULL;
    plan.umask = plan.umask ? arena_copy(arena, plan.umask, sizeof *plan.umask) : NULL;
    plan.nice = plan.nice ? arena_copy(arena, plan.nice, sizeof *plan.nice) : NULL;
    plan.cpus = plan.cpus ? arena_copy(arena, plan.cpus, plan.cpus_size) : NULL;
    plan.premises = plan.premises ? arena_copy(arena, plan.premises, plan.premises_size) : NULL;
    return plan;
}

static void execute(void *context)
{
    struct child *child = context;
    if (child->uses_forker)
        child->runs = forker_run(&child->plan, &child->handle, &child->pid, &child->forker_failed,
                                 &child->error);
    else
        child->runs = exec_run(&child->plan, &child->handle, &child->pid, &child->error);
}

static void finish(struct child *child)
{
    if (child->runs && child->events.ended)
        child->events.ended(child->context, child->wait_status);
    free(child);
}

/* One that was killed before its pid was stored may have been reaped as an unknown child. */
static void look_for_early_death(struct child *child)
{
    if (child->reaped || (child->handle.pid && !child->uses_forker) ||
        waitid(P_PID, (id_t)child->pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
        return;
    child->reaped = true;
    child->wait_status = SIGKILL;
}

static void on_executed(void *context)
{
    struct child *child = context;
    LIST_REMOVE(child, among_starting);
    child_plan_close_given(&child->plan);
    arena_clear(&child->arena);
    if (child->forker_failed)
        children_end_forker();
    if (child->pid > 0)
        look_for_early_death(child);
    bool is_gone = child->reaped || child->pid < 0;
    if (!is_gone)
        hmput(started, child->pid, child);
    if (child->events.started)
        child->events.started(child->context, child->runs ? NULL : &child->error);
    if (is_gone)
        finish(child);
}

static struct child *spawn(const struct child_plan *plan, bool uses_forker,
                           struct child_events events, void *context)
{
    struct child *child = NEW(struct child);
    child->events = events;
    child->context = context;
    child->plan = copy_plan(&child->arena, *plan);
    child->uses_forker = uses_forker;
    LIST_INSERT_HEAD(&starting, child, among_starting);
    (events.start_is_quiet ? work_start_quietly : work_start)(execute, on_executed, child);
    return child;
}

static void on_forker_started(void *unused, const struct error *failure)
{
    if (failure)
        forker = NULL;
}

static void on_forker_ended(void *unused, int wait_status)
{
    forker = NULL;
}

static bool have_forker(void)
{
    struct arena arena = {0};
    struct child_plan plan;
    if (!forker && forker_plan(&arena, &plan))
        forker =
            spawn(&plan, false, (struct child_events){on_forker_started, on_forker_ended}, NULL);
    arena_clear(&arena);
    return forker;
}

void children_end_forker(void)
{
    if (forker)
        child_signal(forker, SIGKILL);
}

struct child *child_spawn(const struct child_plan *plan, struct child_events events, void *context)
{
    return spawn(plan, forker_is_needed(plan) && have_forker(), events, context);
}

pid_t child_pid(const struct child *child)
{
    return child->handle.pid;
}

void child_signal(struct child *child, int signal)
{
    /* Whoever takes the bit sends the signal: the child, or we if it has a pid by now. */
    unsigned long long bit = 1ULL << (signal - 1);
    atomic_fetch_or(&child->handle.early_signals, bit);
    pid_t pid = child->handle.pid;
    if (!pid || child->reaped || !(atomic_fetch_and(&child->handle.early_signals, ~bit) & bit))
        return;
    /* The second is for a child that has left its process group. */
    if (kill(-pid, signal) < 0)
        kill(pid, signal);
}

static struct child *find_starting(pid_t pid)
{
    struct child *child;
    LIST_FOREACH (child, &starting, among_starting)
        if (child->handle.pid == pid && !child->reaped)
            return child;
    return NULL;
}

bool child_is_known(pid_t pid)
{
    return hmgeti(started, pid) >= 0 || find_starting(pid);
}

struct process_usage child_usage(const struct child *child)
{
    return child->usage;
}

void children_watch_orphans(orphan_callback *ended, void *context)
{
    orphans.ended = ended;
    orphans.context = context;
}

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

/* Leaves it a zombie. The library's waitid() lacks the kernel's last argument. */
static bool peek(siginfo_t *report, struct process_usage *usage)
{
    struct rusage used = {0};
    *report = (siginfo_t){0};
    syscall(SYS_waitid, P_ALL, 0, report, WEXITED | WNOHANG | WNOWAIT, &used);
    *usage = (struct process_usage){microseconds(used.ru_utime) + microseconds(used.ru_stime),
                                    (uint64_t)used.ru_maxrss * 1024};
    return report->si_pid;
}

static void reap(pid_t pid, struct process_usage usage)
{
    int status;
    if (waitpid(pid, &status, WNOHANG) <= 0 || WIFSTOPPED(status))
        return; /* a stop is for process/snapshot.h */
    struct child *child = hmget(started, pid);
    bool has_started = hmdel(started, pid);
    if (!has_started && !(child = find_starting(pid)))
        return;
    child->reaped = true;
    child->wait_status = status;
    child->usage = usage;
    if (has_started)
        finish(child);
    else
        work_collect();
}

void children_reap(void)
{
    siginfo_t report;
    for (struct process_usage usage; peek(&report, &usage); reap(report.si_pid, usage)) {
        bool has_ended = report.si_code != CLD_TRAPPED && report.si_code != CLD_STOPPED;
        if (has_ended && orphans.ended && !child_is_known(report.si_pid))
            orphans.ended(orphans.context, report.si_pid, usage);
    }
}

void child_describe_end(char **text, int wait_status)
{
    if (WIFEXITED(wait_status))
        text_append(text, "exited with %d", WEXITSTATUS(wait_status));
    else
        text_append(text, "was killed by signal %d", WTERMSIG(wait_status));
}

int null_fd(void)
{
    static int fd = -1;
    if (fd < 0)
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    return fd;
}

rlim_t open_files_raise(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    int high = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)MIN(files.rlim_max, ROOM_FOR_FILES) - 1);
    fd_close(&high);
    return files.rlim_cur;
}
