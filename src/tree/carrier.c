#include "tree/carrier.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/loop.h"
#include "process/child.h"
#include "tree/self.h"

enum {
    LAST_WORDS = 500,
    PATIENCE_MS = 2000,
};

struct carrier {
    char *name;
    pid_t pid; /* 0 once it has ended */
    int wait_status;
    int stderr_fd;
    struct trigger *speaks, *patience;
    char *words;
    void (*ended)(void *context);
    void *context;
};

void carrier_overhear(struct carrier *carrier, const char *text, size_t length)
{
    bytes_append(&carrier->words, text, length);
    size_t kept = arrlenu(carrier->words);
    if (kept > LAST_WORDS)
        arrdeln(carrier->words, 0, kept - LAST_WORDS);
}

static void listen_to(void *context)
{
    struct carrier *carrier = context;
    char text[1 << 16];
    ssize_t count = read(carrier->stderr_fd, text, sizeof text);
    if (count > 0)
        carrier_overhear(carrier, text, (size_t)count);
    else if (count == 0)
        trigger_enable(carrier->speaks, false);
}

static void on_exit_of(void *context, int wait_status)
{
    struct carrier *carrier = context;
    carrier->pid = 0;
    carrier->wait_status = wait_status;
    carrier->ended(carrier->context);
}

static void lose_patience(void *context)
{
    struct carrier *carrier = context;
    kill(-carrier->pid, SIGKILL);
}

/* Sets our end of each of the child's three streams. */
static pid_t start_with_pipes(struct carrier *carrier, struct child_plan *plan, int *const ours[3],
                              struct error *error)
{
    int theirs[3] = {-1, -1, -1};
    bool piped = true;
    for (int stream = 0; stream < 3; stream++) {
        int ends[2] = {-1, -1};
        piped = piped && pipe2(ends, O_CLOEXEC) == 0;
        theirs[stream] = ends[stream != STDIN_FILENO];
        *ours[stream] = ends[stream == STDIN_FILENO];
        child_plan_fd(plan, theirs[stream], stream);
    }
    if (!piped)
        error_set(error, STATUS_RUNTIME, "cannot make a pipe: %m");
    pid_t pid = piped ? child_start(plan, on_exit_of, carrier, error) : -1;
    for (int stream = 0; stream < 3; stream++) {
        fd_close(&theirs[stream]);
        if (pid < 0)
            fd_close(ours[stream]);
    }
    return pid;
}

struct carrier *carrier_start(const struct carrier_plan *plan, int *input, int *output,
                              void (*ended)(void *context), void *context, struct error *error)
{
    struct carrier *carrier = NEW(struct carrier);
    struct child_plan child = {.argv = plan->argv,
                               .env = plan->env,
                               .open_files = self.open_files,
                               .death_signal = plan->dies_with_us ? SIGTERM : 0};
    int *const ours[] = {input, output, &carrier->stderr_fd};
    carrier->pid = start_with_pipes(carrier, &child, ours, error);
    if (carrier->pid < 0) {
        free(carrier);
        return NULL;
    }
    carrier->name = xstrdup(basename(plan->name ? plan->name : plan->argv[0]));
    carrier->ended = ended;
    carrier->context = context;
    carrier->patience = trigger_timer(lose_patience, carrier);
    carrier->speaks = trigger_on_fd(carrier->stderr_fd, EV_READ, listen_to, carrier);
    fd_set_nonblocking(carrier->stderr_fd);
    trigger_enable(carrier->speaks, true);
    return carrier;
}

void carrier_destroy(struct carrier *carrier)
{
    trigger_destroy(carrier->speaks);
    trigger_destroy(carrier->patience);
    close(carrier->stderr_fd);
    arrfree(carrier->words);
    free(carrier->name);
    free(carrier);
}

void carrier_dismiss(struct carrier *carrier, int signal)
{
    if (!carrier->pid || trigger_is_on(carrier->patience))
        return;
    if (signal)
        kill(-carrier->pid, signal);
    trigger_after(carrier->patience, PATIENCE_MS);
}

/* A growing array: on one line, and with nothing that a terminal would act on. NULL for none. */
static char *printable_words(const struct carrier *carrier)
{
    char *text = NULL;
    bool gap = false;
    FOR_EACH (letter, carrier->words) {
        bool blank = iscntrl((unsigned char)*letter) || *letter == ' ';
        if (!blank)
            text_append(&text, "%s%c", gap && text ? " " : "", *letter);
        gap = blank;
    }
    return text;
}

void carrier_account(struct carrier *carrier, char **text)
{
    listen_to(carrier);
    char *words = printable_words(carrier);
    if (!carrier->pid) {
        text_append(text, "; %s ", carrier->name);
        child_describe_end(text, carrier->wait_status);
    } else if (words) {
        text_append(text, "; %s said", carrier->name);
    }
    if (words)
        text_append(text, ": %s", words);
    arrfree(words);
}
