#include "tree/ssh_login.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/loop.h"
#include "base/text.h"

enum {
    /* The same on every architecture, and missing from older headers. */
    PIDFD_OPEN = 434,
    PIDFD_GETFD = 438,
    /* ssh closes all from here on when it starts, and name services may then take a few. */
    FIRST_FD = 3,
    LAST_FD = 7,
    /* TCP_QUICKACK wears off with the next exchange, so it is set again and again. */
    SHORTEST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 10,
    PAUSES_IN_TIME_SO_FAR = 16,
    LONGEST_LOGIN_MS = 3000,
};

struct ssh_login {
    pid_t pid;
    uint64_t began_ms;
    struct loop_event *timer;
};

/* From 2 on, Yama would refuse us a child's descriptor, and write that into the kernel's log. */
static bool yama_allows(void)
{
    struct arena arena = {0};
    const char *scope =
        file_read(&arena, "/proc/sys/kernel/yama/ptrace_scope", NULL, &(struct error){0});
    bool allows = !scope || *scope < '2';
    arena_clear(&arena);
    return allows;
}

static bool is_socket(pid_t pid, int fd)
{
    char path[64], target[sizeof "socket:"] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    return readlink(path, target, sizeof target - 1) > 0 && text_equal(target, "socket:");
}

/* Returns whether a later try may work. We keep no copy, which would hold the connection open. */
static bool set_options(pid_t pid, int fd)
{
    int process = (int)syscall(PIDFD_OPEN, pid, 0);
    int copy = process < 0 ? -1 : (int)syscall(PIDFD_GETFD, process, fd, 0);
    bool may_work = copy >= 0 || errno == EBADF;
    if (copy >= 0 && setsockopt(copy, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0)
        setsockopt(copy, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    fd_close(&copy);
    fd_close(&process);
    return may_work;
}

static void on_timer(void *context)
{
    struct ssh_login *login = context;
    for (int fd = FIRST_FD; fd <= LAST_FD; fd++)
        if (is_socket(login->pid, fd) && !set_options(login->pid, fd))
            return;
    uint64_t so_far = clock_ms() - login->began_ms, pause = so_far / PAUSES_IN_TIME_SO_FAR;
    if (so_far < LONGEST_LOGIN_MS)
        loop_event_after(login->timer, MIN(MAX(pause, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS));
}

struct ssh_login *ssh_login_watch(pid_t pid)
{
    struct ssh_login *login = NEW(struct ssh_login);
    *login = (struct ssh_login){pid, clock_ms(), loop_timer(on_timer, login)};
    if (yama_allows())
        loop_event_after(login->timer, SHORTEST_PAUSE_MS);
    return login;
}

void ssh_login_destroy(struct ssh_login *login)
{
    if (login)
        loop_event_destroy(login->timer);
    free(login);
}
