/* relay COUNT PROGRAM [ARG...]: the least that a launcher must do to keep lines whole. It gives
 * each copy a pipe, reads each byte once and writes it once, with the sizes of pipes that brood
 * uses. */
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_COPIES = 16,
    PIPE_IN = 512 * 1024,
    PIPE_OUT = 256 * 1024,
};

static int start(char **argv)
{
    int ends[2];
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) || posix_spawn_file_actions_init(&actions) ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) ||
        posix_spawnp(&(pid_t){0}, argv[0], &actions, NULL, argv, environ))
        exit(EXIT_FAILURE);
    close(ends[1]);
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_IN);
    return ends[0];
}

/* Returns 1 at the end of the pipe. */
static int pass_on(struct pollfd *from)
{
    static _Alignas(4096) char bytes[PIPE_IN];
    ssize_t count = read(from->fd, bytes, sizeof bytes);
    if (count < 0 || write(STDOUT_FILENO, bytes, (size_t)count) != count)
        exit(EXIT_FAILURE);
    if (!count)
        from->fd = -1;
    return !count;
}

int main(int argc, char **argv)
{
    struct pollfd pipes[MOST_COPIES];
    long count = argc < 3 ? 0 : strtol(argv[1], NULL, 10);
    if (count < 1 || count > MOST_COPIES)
        return EXIT_FAILURE;
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_OUT);
    for (long i = 0; i < count; i++)
        pipes[i] = (struct pollfd){start(argv + 2), POLLIN};
    for (long left = count; left > 0 && poll(pipes, (nfds_t)count, -1) > 0;)
        for (long i = 0; i < count; i++)
            left -= pipes[i].revents ? pass_on(&pipes[i]) : 0;
    int failed = 0;
    for (int status; wait(&status) > 0;)
        failed |= status;
    return failed != 0;
}
