#include "client/prte.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "client/singleton.h"
#include "link/listener.h"
#include "link/peer.h"

#define SEGMENT_STEM "sm_segment."

/* Returns whether `fd` is ready, and not only `other`. */
static bool await_either(int fd, int other)
{
    struct pollfd fds[] = {{fd, POLLIN}, {other, POLLIN}};
    while (poll(fds, COUNT_OF(fds), -1) < 0 && errno == EINTR)
        ;
    return fds[0].revents;
}

/* -1 if the child ends first. */
static int accept_rank(int listener, int child_lives)
{
    while (await_either(listener, child_lives)) {
        int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0 && peer_is_own_user(fd))
            return fd;
        fd_close(&fd);
    }
    return -1;
}

/* The files that Open MPI made while it had no server. Once it has one, it leaves them to that. */
struct own_files {
    char segment[PATH_MAX]; /* .../sm_segment.HOST.UID.JOB.0, with JOB in hexadecimal; or "" */
};

static void find_files(pid_t program, struct own_files *files)
{
    struct arena arena = {0};
    char *maps =
        file_read(&arena, arena_printf(&arena, "/proc/%d/maps", program), NULL, &(struct error){0});
    *files->segment = '\0';
    for (char *line; maps && (line = strsep(&maps, "\n"));)
        if (strstr(line, "/" SEGMENT_STEM))
            snprintf(files->segment, sizeof files->segment, "%s", strchr(line, '/'));
    arena_clear(&arena);
}

/* The folder is $TMPDIR/ompi.HOST.UID/jf.0/JOB, and stays if anything is in it. */
static void remove_files(struct own_files *files)
{
    if (!*files->segment || unlink(files->segment) < 0)
        return;
    char *owner = strstr(files->segment, "/" SEGMENT_STEM) + strlen("/" SEGMENT_STEM);
    char *rank = strrchr(owner, '.'),
         *job = rank ? memrchr(owner, '.', (size_t)(rank - owner)) : NULL;
    if (!job)
        return;
    char *folder = xprintf("%s/ompi.%.*s/jf.0/%lu/0", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp",
                           (int)(job - owner), owner, strtoul(job + 1, NULL, 16));
    for (int level = 0; level < 4; level++) {
        rmdir(folder);
        *strrchr(folder, '/') = '\0';
    }
    free(folder);
}

static _Noreturn void serve_program(struct prte_pipes pipes, int listener, int child_lives)
{
    pid_t program = getppid();
    struct own_files files;
    find_files(program, &files);
    int rank = accept_rank(listener, child_lives);
    for (char byte; rank >= 0 && read(rank, &byte, 1) == 1 && byte != '\n';)
        fd_write_all(pipes.report, &byte, 1);
    close(pipes.report);
    /* A job that is ended takes its rank with it. */
    if (rank >= 0 && !await_either(pipes.keepalive, rank))
        kill(program, SIGTERM);
    if (rank >= 0)
        remove_files(&files);
    _exit(0);
}

uint16_t prte_fork(struct prte_pipes pipes)
{
    uint16_t port;
    int listener = listener_open_loopback(&port), lives[2];
    pid_t child = listener >= 0 && pipe2(lives, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        die("cannot start a DVM for the spawn: %m");
    close(lives[child ? 1 : 0]);
    if (child)
        serve_program(pipes, listener, lives[0]);
    close(listener);
    close(pipes.report);
    close(pipes.keepalive);
    return port;
}

int command_prte_rank(const char *port_text)
{
    const char *address = getenv("PMIX_SERVER_URI41");
    uint32_t port;
    if (!address || !text_to_number(port_text, UINT16_MAX, &port))
        die("`brood " PRTE_RANK_COMMAND "` is started by brood");
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (!singleton_connect(fd, (uint16_t)port) ||
        dprintf(fd, "PMIX_SERVER_URI41:PMIX_SERVER_URI4;%s\n", address) < 0)
        die("cannot reach the program on port %u: %m", port);
    return read(fd, &(char){0}, 1) == 0 ? 0 : STATUS_FAILURE;
}
