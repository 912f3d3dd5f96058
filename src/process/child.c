#include "process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "process/orphans.h"

enum {
    SHORTEST_TURN_NS = 100 * 1000,
    /* With fewer, short turns only get in the way of the children as they exit. */
    MANY_CHILDREN = 4,
};

/* Written by the child, which shares our memory until it calls exec. */
struct outcome {
    enum {
        RUNS,
        NO_DESCRIPTORS,
        NO_FOLDER,
        NO_CPUS,
        NO_PROGRAM,
        NOT_EXECUTED,
    } step;
    int cause;
};

static struct known_child {
    pid_t key;
    child_callback *ended;
    void *context;
} * children;

void child_plan_fd(struct child_plan *plan, int from, int to)
{
    plan->fds[plan->fd_count].from = from;
    plan->fds[plan->fd_count++].to = to;
}

static bool arrange_fds(const struct child_plan *plan)
{
    int from[MAX_CHILD_FDS], highest = 0;
    for (int i = 0; i < plan->fd_count; i++) {
        from[i] = plan->fds[i].from;
        highest = MAX(highest, plan->fds[i].to);
    }
    /* A source that is also a target must get out of the way first. */
    for (int i = 0; i < plan->fd_count; i++)
        for (int j = 0; j <= i; j++)
            if (from[i] == plan->fds[j].to)
                from[i] = fcntl(from[i], F_DUPFD_CLOEXEC, highest + 1);
    for (int i = 0; i < plan->fd_count; i++)
        if (dup2(from[i], plan->fds[i].to) < 0)
            return false;
    return true;
}

static void apply_settings(const struct child_plan *plan)
{
    struct rlimit files;
    if (plan->open_files && getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = MIN(plan->open_files, files.rlim_max);
        setrlimit(RLIMIT_NOFILE, &files);
    }
    if (plan->umask)
        umask(*plan->umask);
    if (plan->job)
        orphans_mark_self(*plan->job);
    sigset_t none;
    sigemptyset(&none);
    if (!plan->keeps_blocked_signals)
        sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns only if it fails: whether the file exists, with errno set. execvp() would search our
 * $PATH, not the child's. */
static bool execute(const struct child_plan *plan)
{
    const char *name = plan->argv[0];
    char *const *env = plan->env ? plan->env : environ;
    if (!plan->search || strchr(name, '/') || !*name) {
        execvpe(name, plan->argv, env);
        return errno != ENOENT || (strchr(name, '/') && access(name, F_OK) == 0);
    }
    int cause = 0;
    for (const char *folder = plan->search, *end = folder; *end; folder = end + 1) {
        end = strchrnul(folder, ':');
        size_t length = (size_t)(end - folder);
        char path[PATH_MAX];
        struct stat status;
        if (length + strlen(name) + 3 > sizeof path)
            continue;
        stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : "./"), name);
        if (stat(path, &status) < 0 || S_ISDIR(status.st_mode))
            continue;
        execvpe(path, plan->argv, env);
        cause = errno;
    }
    errno = cause;
    return cause;
}

static _Noreturn void become(const struct child_plan *plan, volatile struct outcome *outcome)
{
    setpgid(0, 0);
    if (plan->death_signal)
        prctl(PR_SET_PDEATHSIG, plan->death_signal);
    int step;
    if (!arrange_fds(plan)) {
        step = NO_DESCRIPTORS;
    } else if (plan->cwd && chdir(plan->cwd) < 0) {
        step = NO_FOLDER;
    } else if (plan->cpus && sched_setaffinity(0, plan->cpus_size, plan->cpus) < 0) {
        step = NO_CPUS;
    } else {
        apply_settings(plan);
        step = execute(plan) ? NOT_EXECUTED : NO_PROGRAM;
    }
    outcome->cause = errno;
    outcome->step = step;
    _exit(STATUS_RUNTIME);
}

static void explain(const struct child_plan *plan, struct outcome outcome, struct error *error)
{
    errno = outcome.cause;
    if (outcome.step == NO_FOLDER)
        error_set(error, STATUS_RUNTIME, "cannot enter %s: %m", plan->cwd);
    else if (outcome.step == NO_CPUS)
        error_set(error, STATUS_RUNTIME, "cannot bind to its CPUs: %m");
    else if (outcome.step == NO_DESCRIPTORS)
        error_set(error, STATUS_RUNTIME, "cannot pass on descriptors: %m");
    else if (outcome.step == NO_PROGRAM || errno == ENOTDIR)
        error_set(error, STATUS_NOT_FOUND, "%s: not found", plan->argv[0]);
    else if (errno == ENOENT)
        error_set(error, STATUS_NOT_FOUND, "%s: its interpreter or loader is not found",
                  plan->argv[0]);
    else
        error_set(error, STATUS_NOT_EXECUTABLE, "%s: not executable: %m", plan->argv[0]);
}

/* From Linux 6.12, a process with short turns on the CPU runs as soon as it wakes, rather than
 * behind the child that it has just started. */
static void ask_for_short_turns(void)
{
    /* struct sched_attr, which glibc has only from 2.41. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } request = {sizeof request, SCHED_OTHER, SCHED_FLAG_RESET_ON_FORK,
                 getpriority(PRIO_PROCESS, 0), .runtime_ns = SHORTEST_TURN_NS};
    /* The reset would also take from the ranks a priority that the user has raised. */
    if (request.nice >= 0 && sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &request, 0);
}

static pid_t spawn(const struct child_plan *plan, struct error *error)
{
    volatile struct outcome outcome = {RUNS, 0};
    /* posix_spawn() cannot set limits, a CPU mask or a death signal, and fork() costs twice as
     * much. No signal handler can run in the child, as brood takes signals through a descriptor. */
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0)
        become(plan, &outcome); // NOLINT(clang-analyzer-unix.Vfork)
    if (pid < 0) {
        error_set(error, STATUS_RUNTIME, "cannot make a process: %m");
        return -1;
    }
    if (outcome.step != RUNS) {
        waitpid(pid, NULL, 0);
        explain(plan, outcome, error);
        return -1;
    }
    return pid;
}

pid_t child_start(const struct child_plan *plan, child_callback *ended, void *context,
                  struct error *error)
{
    static uint64_t started;
    if (++started == MANY_CHILDREN)
        ask_for_short_turns();
    pid_t pid = spawn(plan, error);
    if (pid > 0)
        hmputs(children, ((struct known_child){pid, ended, context}));
    return pid;
}

char *child_output(struct arena *arena, char *program, bool with_stderr, size_t *length,
                   struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        error_set(error, STATUS_RUNTIME, "cannot make a pipe: %m");
        return NULL;
    }
    struct child_plan plan = {.argv = (char *[]){program, NULL}, .keeps_blocked_signals = true};
    child_plan_fd(&plan, ends[1], STDOUT_FILENO);
    if (with_stderr)
        child_plan_fd(&plan, ends[1], STDERR_FILENO);
    pid_t pid = spawn(&plan, error);
    close(ends[1]);
    char *output = pid < 0 ? NULL : fd_read_all(arena, ends[0], program, length, error);
    close(ends[0]);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return output;
}

bool child_is_known(pid_t pid)
{
    return hmgeti(children, pid) >= 0;
}

void children_reap(void)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (!child_is_known(pid))
            continue;
        struct known_child child = hmgets(children, pid);
        (void)hmdel(children, pid);
        child.ended(child.context, status);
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
