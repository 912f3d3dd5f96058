#include "tree/agent_process.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/install.h"
#include "base/loop.h"
#include "process/child.h"
#include "tree/self.h"
#include "tree/ssh_login.h"

enum {
    KEPT_OUTPUT = 500,
    TIMEOUT_MS = 2000,
};

struct agent_process {
    char *name;
    struct child *child; /* NULL once it has ended */
    char *start_failure;
    bool is_ssh;
    struct ssh_login *login; /* while that is under way */
    int wait_status;
    int stderr_fd;
    struct loop_event *readable, *timeout;
    char *output; /* the last KEPT_OUTPUT bytes */
    void (*ended)(void *context);
    void *context;
    struct agent_listener listener;
};

void agent_process_add_output(struct agent_process *process, const char *text, size_t length)
{
    bytes_append(&process->output, text, length);
    if (process->listener.output)
        process->listener.output(process->listener.context, &process->output);
    size_t kept = arrlenu(process->output);
    if (kept > KEPT_OUTPUT)
        arrdeln(process->output, 0, kept - KEPT_OUTPUT);
}

static void on_readable(void *context)
{
    struct agent_process *process = context;
    char text[1 << 16];
    ssize_t count = read(process->stderr_fd, text, sizeof text);
    if (count > 0)
        agent_process_add_output(process, text, (size_t)count);
    else if (count == 0)
        loop_event_enable(process->readable, false);
}

void agent_process_end_login(struct agent_process *process)
{
    ssh_login_destroy(process->login);
    process->login = NULL;
}

static void on_exit_of(void *context, int wait_status)
{
    struct agent_process *process = context;
    agent_process_end_login(process);
    process->child = NULL;
    process->wait_status = wait_status;
    process->ended(process->context);
}

static void on_timeout(void *context)
{
    struct agent_process *process = context;
    child_signal(process->child, SIGKILL);
}

static void on_started(void *context, const struct error *failure)
{
    struct agent_process *process = context;
    if (!failure && process->is_ssh)
        process->login = ssh_login_watch(child_pid(process->child));
    if (!failure)
        return;
    process->start_failure = xstrdup(failure->text);
    on_exit_of(process, 0);
}

/* Sets our end of each of the child's three streams. */
static bool open_pipes(struct child_plan *plan, int *const ours[3], struct error *error)
{
    bool piped = true;
    for (int stream = 0; stream < 3; stream++) {
        int ends[2] = {-1, -1};
        piped = piped && pipe2(ends, O_CLOEXEC) == 0;
        *ours[stream] = ends[stream == STDIN_FILENO];
        child_plan_give_fd(plan, ends[stream != STDIN_FILENO], stream);
    }
    if (piped)
        return true;
    error_set(error, STATUS_RUNTIME, "cannot make a pipe: %m");
    child_plan_close_given(plan);
    for (int stream = 0; stream < 3; stream++)
        fd_close(ours[stream]);
    return false;
}

struct agent_process *agent_process_start(const struct agent_plan *plan, int *input, int *output,
                                          void (*ended)(void *context), void *context,
                                          struct error *error)
{
    struct agent_process *process = NEW(struct agent_process);
    struct child_plan child = {
        .argv = plan->argv, .env = plan->env, .death_signal = plan->dies_with_us ? SIGTERM : 0};
    int *const ours[] = {input, output, &process->stderr_fd};
    if (!open_pipes(&child, ours, error)) {
        free(process);
        return NULL;
    }
    child_plan_limit(&child, RLIMIT_NOFILE, self.open_files);
    process->child = child_spawn(&child, (struct child_events){on_started, on_exit_of}, process);
    process->name = xstrdup(basename(plan->name ? plan->name : plan->argv[0]));
    process->is_ssh = plan->is_ssh;
    process->ended = ended;
    process->context = context;
    process->timeout = loop_timer(on_timeout, process);
    process->readable = loop_watch_fd(process->stderr_fd, EV_READ, on_readable, process);
    fd_set_nonblocking(process->stderr_fd);
    loop_event_enable(process->readable, true);
    return process;
}

void agent_process_destroy(struct agent_process *process)
{
    if (process->listener.destroyed)
        process->listener.destroyed(process->listener.context);
    loop_event_destroy(process->readable);
    loop_event_destroy(process->timeout);
    close(process->stderr_fd);
    arrfree(process->output);
    free(process->start_failure);
    free(process->name);
    free(process);
}

void agent_process_listen(struct agent_process *process, struct agent_listener listener)
{
    process->listener = listener;
}

bool agent_process_succeeded(const struct agent_process *process)
{
    return !process->start_failure && process->wait_status == 0;
}

void agent_process_stop(struct agent_process *process, int signal)
{
    if (!process->child || loop_event_is_on(process->timeout))
        return;
    if (signal)
        child_signal(process->child, signal);
    loop_event_after(process->timeout, TIMEOUT_MS);
}

static void destroy_when_ended(void *process)
{
    agent_process_destroy(process);
}

bool agent_process_let_go(struct agent_process *process)
{
    pid_t pid = process->child ? child_pid(process->child) : 0;
    if (!pid || getsid(pid) != pid)
        return false;
    process->ended = destroy_when_ended;
    process->context = process;
    return true;
}

/* The head's, which a daemon that runs from a copy does not have itself. */
static const char *self_program(void)
{
    return self.dvm ? self.dvm->program : install_program();
}

/* A growing array: on one line, and with nothing that a terminal would act on. NULL for none. */
static char *printable_output(const struct agent_process *process)
{
    char *text = NULL;
    bool gap = false;
    FOR_EACH (byte, process->output) {
        bool blank = iscntrl((unsigned char)*byte) || *byte == ' ';
        if (!blank)
            text_append(&text, "%s%c", gap && text ? " " : "", *byte);
        gap = blank;
    }
    return text;
}

void agent_process_describe(struct agent_process *process, char **text)
{
    on_readable(process);
    char *output = printable_output(process);
    if (process->start_failure) {
        text_append(text, "; cannot run its launch agent: %s", process->start_failure);
    } else if (!process->child) {
        text_append(text, "; %s ", process->name);
        child_describe_end(text, process->wait_status);
    } else if (output) {
        text_append(text, "; %s said", process->name);
    }
    if (output)
        text_append(text, ": %s", output);
    /* Shells, srun and the loader each have their own words for a program that they cannot run. */
    if (output && !process->start_failure && strstr(output, self_program()))
        text_append(text, "; install this build of brood as %s there%s", self_program(),
                    install_build_id() ? "" : ", or use the portable archive, which copies itself");
    arrfree(output);
}
