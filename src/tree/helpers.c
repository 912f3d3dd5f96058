#include "tree/helpers.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/install.h"
#include "link/helper.h"

pid_t helper_start(const char *name, struct child_plan plan, int link_fd, int listening_fd,
                   child_callback *ended, void *context, struct error *error)
{
    char *argv[] = {install_helper(name), NULL};
    plan.argv = argv;
    /* A scheduler sends its signals to every process of a job. */
    plan.keeps_blocked_signals = true;
    child_plan_fd(&plan, null_fd(), STDIN_FILENO);
    child_plan_fd(&plan, null_fd(), STDOUT_FILENO);
    child_plan_fd(&plan, link_fd, HELPER_LINK_FD);
    if (listening_fd >= 0)
        child_plan_fd(&plan, listening_fd, HELPER_LISTENER_FD);
    pid_t pid = child_start(&plan, ended, context, error);
    free(argv[0]);
    return pid;
}
