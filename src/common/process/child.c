#include "process/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "base/work.h"

struct child {
    struct child_events events;
    void *context;
    struct exec_handle handle;
    /* These are the thread's until it is done. */
    struct arena arena;
    struct child_plan plan;
    pid_t pid;
    bool runs;
    struct error error;

    bool reaped; /* before the thread was done */
    int wait_status;
    LIST_ENTRY(child) among_starting;
};

static LIST_HEAD(, child) starting;
static struct {
    pid_t key;
    struct child *value;
} * started;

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
    return plan;
}

static void execute(void *context)
{
    struct child *child = context;
    child->runs = exec_run(&child->plan, &child->handle, &child->pid, &child->error);
}

static void finish(struct child *child)
{
    if (child->runs && child->events.ended)
        child->events.ended(child->context, child->wait_status);
    free(child);
}

/* One that was killed before it could store its pid may have been reaped as an unknown child. */
static void look_for_early_death(struct child *child)
{
    if (child->handle.pid ||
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

struct child *child_spawn(const struct child_plan *plan, struct child_events events, void *context)
{
    struct child *child = NEW(struct child);
    child->events = events;
    child->context = context;
    child->plan = copy_plan(&child->arena, *plan);
    LIST_INSERT_HEAD(&starting, child, among_starting);
    work_start(execute, on_executed, child);
    return child;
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

void children_reap(void)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (WIFSTOPPED(status))
            continue; /* for process/snapshot.h */
        struct child *child = hmget(started, pid);
        bool has_started = hmdel(started, pid);
        if (!has_started && !(child = find_starting(pid)))
            continue;
        child->reaped = true;
        child->wait_status = status;
        if (has_started)
            finish(child);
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
    return files.rlim_cur;
}
