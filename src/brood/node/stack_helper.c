#include "node/stack_helper.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/install.h"
#include "process/snapshot.h"

enum {
    /* The files of a program may be on a file system that stalls. */
    TIMEOUT_S = 4
};

int stack_helper_start(const char *argument, const char *folder,
                       void (*started)(void *context, const struct error *failure), void *context)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    struct timeval timeout = {TIMEOUT_S};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    char *argv[] = {install_helper("brood-stacks"), (char *)argument, NULL};
    struct child_plan plan = {.argv = argv, .cwd = folder, .death_signal = SIGKILL};
    child_plan_give_fd(&plan, ends[1], STDIN_FILENO);
    child_plan_fd(&plan, null_fd(), STDOUT_FILENO);
    child_spawn(&plan, (struct child_events){started}, context);
    free(argv[0]);
    return ends[0];
}

char *stack_helper_receive(struct arena *arena, int helper)
{
    char text[LONGEST_STACK_TEXT];
    ssize_t length = recv(helper, text, sizeof text, 0);
    return length > 0 ? arena_strndup(arena, text, (size_t)length) : NULL;
}
