#include "node/crlf.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/work.h"
#include "model/layout.h"
#include "model/variables.h"

enum {
    /* On a stalled file system, the failure is reported without a hint. */
    PATIENCE_MS = 500,
    MAX_SHEBANG = 256,
};

struct check {
    struct rank *rank; /* NULL once `done` has been called */
    int wait_status;
    crlf_callback *done;
    struct loop_event *timeout;
    /* These are the thread's until it is done. */
    struct arena arena;
    char *program, *folder, *search;
    const char *hint;
};

/* As node/env.c makes it, which keeps nothing once the ranks have started. */
static char *search_path(struct arena *arena, const struct rank *rank)
{
    const Launch *launch = rank->job->launch;
    const Context *context = rank->job->context;
    const App *app = launch->spec->apps[layout_span_of(launch->layout, rank->number)->app];
    const char *entry = variables_find(app->env, app->n_env, "PATH");
    entry = entry ? entry : variables_find(context->overrides, context->n_overrides, "PATH");
    entry = entry ? entry : variables_find(context->env, context->n_env, "PATH");
    const char *path = entry ? variable_value(entry) : NULL;
    return arena_printf(arena, "%s:%s:.", app->path, path ? path : "");
}

static const char *find_program(struct check *check, int folder)
{
    char *rest = NULL;
    for (char *each = strtok_r(check->search, ":", &rest); each && !strchr(check->program, '/');
         each = strtok_r(NULL, ":", &rest)) {
        char *path = arena_printf(&check->arena, "%s/%s", each, check->program);
        if (faccessat(folder, path, X_OK, 0) == 0)
            return path;
    }
    return check->program;
}

/* On a thread. */
static void read_program(void *context)
{
    struct check *check = context;
    char start[MAX_SHEBANG + 1] = {0};
    int folder = open(check->folder, O_PATH | O_CLOEXEC);
    const char *path = find_program(check, folder);
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (read(fd, start, MAX_SHEBANG) > 0 && start[0] == '#' && start[1] == '!' &&
        start[strcspn(start, "\r\n")] == '\r')
        check->hint =
            arena_printf(&check->arena, "%s has CRLF line ends; convert it with dos2unix", path);
    fd_close(&fd);
    fd_close(&folder);
}

static void tell(struct check *check, const char *hint)
{
    if (check->rank)
        check->done(check->rank, check->wait_status, hint);
    check->rank = NULL;
}

static void on_timeout(void *context)
{
    tell(context, "");
}

static void on_read(void *context)
{
    struct check *check = context;
    tell(check, check->hint);
    loop_event_destroy(check->timeout);
    arena_clear(&check->arena);
    free(check);
}

void crlf_check(struct rank *rank, int wait_status, crlf_callback *done)
{
    const struct local_job *job = rank->job;
    if (!WIFEXITED(wait_status) || WEXITSTATUS(wait_status) != STATUS_NOT_FOUND ||
        rank->stage != STAGE__BEFORE_INIT || job->told_failure) {
        done(rank, wait_status, "");
        return;
    }
    struct check *check = NEW(struct check);
    *check = (struct check){rank, wait_status, done, loop_timer(on_timeout, check), .hint = ""};
    struct arena *arena = &check->arena;
    char **argv = layout_argv(arena, job->launch->spec, job->launch->layout, rank->number);
    check->program = arena_strdup(arena, argv[0]);
    check->folder = arena_strdup(arena, rank->folder);
    check->search = search_path(arena, rank);
    loop_event_after(check->timeout, PATIENCE_MS);
    work_start(read_program, on_read, check);
}
