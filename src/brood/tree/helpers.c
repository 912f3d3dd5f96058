#include "tree/helpers.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/install.h"
#include "link/helper.h"

int helper_start(const char *name, struct child_plan plan, struct child_events events,
                 void *context, struct child **child, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_set(error, STATUS_RUNTIME, "cannot start %s: %m", name);
        child_plan_close_given(&plan);
        return -1;
    }
    char *argv[] = {install_helper(name), NULL};
    plan.argv = argv;
    /* A scheduler sends its signals to every process of a job. */
    plan.keeps_blocked_signals = true;
    child_plan_fd(&plan, null_fd(), STDIN_FILENO);
    child_plan_fd(&plan, null_fd(), STDOUT_FILENO);
    child_plan_give_fd(&plan, ends[1], HELPER_LINK_FD);
    struct child *started = child_spawn(&plan, events, context);
    if (child)
        *child = started;
    free(argv[0]);
    return ends[0];
}

struct link *helper_link_start(const char *name, struct child_plan plan,
                               const struct link_handlers *handlers, void *context,
                               struct error *error)
{
    int fd = helper_start(name, plan, (struct child_events){0}, NULL, NULL, error);
    return fd < 0 ? NULL : link_create(stream_from_fds(fd, fd), handlers, context);
}
