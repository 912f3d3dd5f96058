#include "daemon/helper_link.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/install.h"
#include "link/helper.h"

struct link *helper_link_start(const char *name, struct child_plan plan,
                               const struct link_handlers *handlers, void *context,
                               struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_set(error, STATUS_RUNTIME, "cannot start %s: %m", name);
        return NULL;
    }
    char *argv[] = {install_helper(name), NULL};
    plan.argv = argv;
    plan.keeps_blocked_signals = true;
    child_plan_fd(&plan, null_fd(), STDIN_FILENO);
    child_plan_fd(&plan, null_fd(), STDOUT_FILENO);
    child_plan_give_fd(&plan, ends[1], HELPER_LINK_FD);
    child_spawn(&plan, (struct child_events){0}, NULL);
    free(argv[0]);
    return link_create(stream_from_fds(ends[0], ends[0]), handlers, context);
}
