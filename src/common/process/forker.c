#include "process/forker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/handover.h"
#include "base/install.h"
#include "base/text.h"

enum {
    /* The helper slows a start down, and a head that remembers 10,000 jobs stays below this. */
    LARGE_KB = 12 * 1024,
    /* It takes longer only if it has been stopped, or its file is on a stalled mount. */
    READY_MS = 500,
    STACK_SIZE = 256 * 1024,
};

/* Of the plan's pointers, the child learns only which are NULL. The mask of CPUs and the premises
 * follow, and then the texts, each with its NUL: search, cwd, argv and env. */
struct request {
    struct child_plan plan;
    uint32_t umask;
    int32_t nice;
    size_t argc, envc, rest_length;
};

/* Its number never changes, so threads may use it while a new helper is put behind it. */
static int helper_socket = -1;

/* An installation may be replaced while a daemon runs. */
static char *protocol(struct arena *arena)
{
    return arena_printf(arena, BROOD_VERSION "/%zu", sizeof(struct request));
}

static bool receive(int socket, void *data, size_t length)
{
    for (ssize_t count; length; length -= (size_t)count, data = (char *)data + count)
        if ((count = read(socket, data, length)) <= 0)
            return false;
    return true;
}

/* ---- In the daemon ---- */

bool forker_is_needed(const struct child_plan *plan)
{
    struct rusage own;
    /* Only the thread that a child belongs to could let go of it after a traced exec. */
    return plan->is_measured && !plan->starts_stopped && getrusage(RUSAGE_THREAD, &own) == 0 &&
           own.ru_maxrss > LARGE_KB;
}

/* Sending on the first end gives up after READY_MS. */
static bool open_pair(int ends[2])
{
    struct timeval limit = {.tv_usec = READY_MS * 1000L};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    return true;
}

static bool speaks_in_time(int socket)
{
    return poll(&(struct pollfd){socket, POLLIN}, 1, READY_MS) > 0;
}

bool forker_plan(struct arena *arena, struct child_plan *plan)
{
    int ends[2];
    if (!open_pair(ends))
        return false;
    if (helper_socket < 0) {
        helper_socket = ends[0];
    } else {
        dup3(ends[0], helper_socket, O_CLOEXEC);
        close(ends[0]);
    }
    char *path = install_helper("brood-fork");
    *plan =
        (struct child_plan){.argv = text_copy_words(arena, (char *[]){path, protocol(arena)}, 2),
                            .keeps_blocked_signals = true,
                            .death_signal = SIGKILL};
    free(path);
    child_plan_give_fd(plan, ends[1], STDIN_FILENO);
    return true;
}

static size_t add_texts(char **bytes, const char *const *texts)
{
    size_t count = 0;
    for (; texts[count]; count++)
        bytes_append(bytes, texts[count], strlen(texts[count]) + 1);
    return count;
}

static bool send_plan(int socket, const struct child_plan *plan)
{
    struct request request = {*plan, plan->umask ? *plan->umask : 0, plan->nice ? *plan->nice : 0};
    char *bytes = NULL;
    arrsetlen(bytes, sizeof request);
    if (plan->cpus)
        bytes_append(&bytes, plan->cpus, plan->cpus_size);
    if (plan->premises)
        bytes_append(&bytes, plan->premises, plan->premises_size);
    add_texts(&bytes, (const char *[]){plan->search, NULL});
    add_texts(&bytes, (const char *[]){plan->cwd, NULL});
    request.argc = add_texts(&bytes, (const char *const *)plan->argv);
    request.envc = add_texts(&bytes, (const char *const *)(plan->env ? plan->env : environ));
    request.rest_length = arrlenu(bytes) - sizeof request;
    memcpy(bytes, &request, sizeof request);
    bool sent = send(socket, bytes, arrlenu(bytes), MSG_NOSIGNAL) == arrlen(bytes);
    arrfree(bytes);
    for (int i = 0; i < plan->fd_count; i++)
        sent = sent && handover_send(socket, plan->fds[i].from);
    return sent;
}

/* Returns the socket of a child that has the plan, or -1. One that comes too late finds its socket
 * closed, and runs nothing. */
static int ask_for_child(const struct child_plan *plan, pid_t *pid)
{
    int ends[2];
    if (!speaks_in_time(helper_socket) || !open_pair(ends))
        return -1;
    handover_send(helper_socket, ends[1]);
    close(ends[1]);
    if (!send_plan(ends[0], plan) || !speaks_in_time(ends[0]) ||
        !receive(ends[0], pid, sizeof *pid))
        fd_close(&ends[0]);
    return ends[0];
}

bool forker_run(const struct child_plan *plan, struct exec_handle *handle, pid_t *pid,
                bool *helper_failed, struct error *error)
{
    int socket = ask_for_child(plan, pid);
    *helper_failed = socket < 0;
    if (socket < 0)
        return exec_run(plan, handle, pid, error);
    handle->pid = *pid;
    unsigned long long early = atomic_exchange(&handle->early_signals, 0);
    fd_write_all(socket, &early, sizeof early);
    struct exec_outcome outcome;
    bool failed = receive(socket, &outcome, sizeof outcome);
    close(socket);
    if (failed)
        exec_explain(plan, outcome, error);
    return !failed;
}

/* ---- In the helper and its children ---- */

static char *take_text(char **rest)
{
    char *text = *rest;
    *rest += strlen(text) + 1;
    return text;
}

static char **take_texts(struct arena *arena, char **rest, size_t count)
{
    char **texts = ARENA_ARRAY(arena, char *, count + 1);
    for (size_t i = 0; i < count; i++)
        texts[i] = take_text(rest);
    return texts;
}

static bool receive_plan(int socket, struct arena *arena, struct request *request)
{
    struct child_plan *plan = &request->plan;
    if (!receive(socket, request, sizeof *request))
        return false;
    char *rest = arena_alloc(arena, request->rest_length);
    if (!receive(socket, rest, request->rest_length))
        return false;
    plan->umask = plan->umask ? &request->umask : NULL;
    plan->nice = plan->nice ? &request->nice : NULL;
    if (plan->cpus) {
        plan->cpus = (const cpu_set_t *)rest;
        rest += plan->cpus_size;
    }
    plan->premises = rest;
    rest += plan->premises_size;
    plan->search = plan->search ? take_text(&rest) : NULL;
    plan->cwd = plan->cwd ? take_text(&rest) : NULL;
    plan->argv = take_texts(arena, &rest, request->argc);
    plan->env = take_texts(arena, &rest, request->envc);
    for (int i = 0; i < plan->fd_count; i++)
        if (!handover_receive(socket, &plan->fds[i].from) || plan->fds[i].from < 0)
            return false;
    return true;
}

/* To a number that the plan gives to no other descriptor. */
static int move_aside(int socket, const struct child_plan *plan)
{
    int highest = STDERR_FILENO;
    for (int i = 0; i < plan->fd_count; i++)
        highest = MAX(highest, plan->fds[i].to);
    return fcntl(socket, F_DUPFD_CLOEXEC, highest + 1);
}

static int be_child(void *given)
{
    int socket = *(int *)given;
    struct arena arena = {0};
    struct request request;
    struct child_plan *plan = &request.plan;
    if (!receive_plan(socket, &arena, &request) || (socket = move_aside(socket, plan)) < 0)
        return STATUS_RUNTIME;
    plan->report_fd = socket;
    pid_t pid = exec_lead_group(plan);
    unsigned long long early;
    if (!fd_write_all(socket, &pid, sizeof pid) || !receive(socket, &early, sizeof early))
        return STATUS_RUNTIME;
    struct exec_outcome outcome = exec_become(plan, &(struct exec_handle){pid, early});
    fd_write_all(socket, &outcome, sizeof outcome);
    return STATUS_RUNTIME;
}

int forker_serve(int argc, char **argv)
{
    struct arena arena = {0};
    bool fits = argc == 2 && text_equal(argv[1], protocol(&arena));
    arena_clear(&arena);
    if (!fits || !fd_write_all(STDIN_FILENO, "", 1))
        return STATUS_USAGE;
    exec_prepare();
    alignas(16) char stack[STACK_SIZE];
    for (int socket; handover_receive(STDIN_FILENO, &socket); fd_close(&socket))
        if (socket >= 0)
            clone(be_child, stack + sizeof stack, CLONE_PARENT | SIGCHLD, &socket);
    return 0;
}
