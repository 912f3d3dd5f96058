#include "client/stdin_forward.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/ttydefaults.h>
#include <unistd.h>

#include "base/loop.h"
#include "client/raw_terminal.h"
#include "client/session.h"

enum {
    CHUNK = 256 * 1024,
    MOST_IN_FLIGHT = 8,
    /* Nothing tells a running job that `fg` has given it the terminal. */
    BACKGROUND_RETRY_MS = 200,
};

static struct {
    uint32_t job;
    int fd;
    bool is_terminal, done;
    bool to_terminal, line_open;
    bool will_peek, has_peeked;
    unsigned in_flight;
    struct loop_event *readable, *retry;
} forward;

static frame_handler take_reply;

bool stdin_is_empty(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) < 0 ||
           (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3)); /* /dev/null */
}

static void choose_whether_to_read(void *context)
{
    loop_event_enable(forward.readable, !forward.done && !forward.has_peeked &&
                                            forward.in_flight < MOST_IN_FLIGHT &&
                                            !loop_event_is_on(forward.retry));
}

static bool is_in_background(void)
{
    pid_t foreground = forward.is_terminal ? tcgetpgrp(forward.fd) : -1;
    return foreground > 0 && foreground != getpgrp();
}

/* The ranks get no end of file, or they would take a part of their input for the whole. */
static void fail_job(void)
{
    char *reason = xprintf("cannot read standard input: %m");
    forward.done = true;
    session_send(PB(kill, .job = forward.job, .signal = SIGTERM, .status = STATUS_RUNTIME,
                    .reason = reason));
    free(reason);
}

/* A terminal has no end of file but its key, which in the middle of a line only ends that. */
static void send_end_key(void)
{
    struct blob *keys = blob_copy((char[]){CEOF, CEOF}, forward.line_open ? 2 : 1);
    forward.in_flight++;
    session_request((struct request){PB(input, .job = forward.job), keys, take_reply});
    blob_release(keys);
}

static void read_chunk(void)
{
    struct blob *chunk = blob_create(CHUNK);
    ssize_t count = read(forward.fd, chunk->data, CHUNK);
    bool is_for_later = count < 0 && (errno == EAGAIN || is_in_background());
    /* After a logout, a terminal gives errors in place of an end. */
    if (count < 0 && !is_for_later && !forward.is_terminal) {
        fail_job();
    } else if (!is_for_later) {
        forward.done = count <= 0;
        if (!forward.done)
            forward.line_open = chunk->data[count - 1] != '\n';
        else if (forward.to_terminal)
            send_end_key();
        forward.in_flight++;
        chunk = blob_resize(chunk, forward.done ? 0 : (size_t)count);
        session_request((struct request){PB(input, .job = forward.job, .end = forward.done), chunk,
                                         take_reply});
    }
    blob_release(chunk);
}

static ssize_t peek_pipe(void *bytes, size_t size)
{
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) < 0)
        return -1;
    ssize_t count = tee(forward.fd, copy[1], size, SPLICE_F_NONBLOCK);
    count = count > 0 ? read(copy[0], bytes, size) : count;
    close(copy[0]);
    close(copy[1]);
    return count;
}

/* Returns false if stdin is of a kind that cannot be peeked at, or has ended. */
static bool send_peeked_page(void)
{
    struct stat status = {0};
    fstat(forward.fd, &status);
    char bytes[PIPE_BUF];
    ssize_t count = S_ISFIFO(status.st_mode) ? peek_pipe(bytes, sizeof bytes)
                    : S_ISREG(status.st_mode)
                        ? pread(forward.fd, bytes, sizeof bytes, lseek(forward.fd, 0, SEEK_CUR))
                        : recv(forward.fd, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
    forward.will_peek = false;
    forward.has_peeked = count > 0;
    if (!forward.has_peeked)
        return false;
    struct blob *page = blob_copy(bytes, (size_t)count);
    forward.in_flight++;
    session_request(
        (struct request){PB(input, .job = forward.job, .peeked = true), page, take_reply});
    blob_release(page);
    return true;
}

static void consume_peeked(size_t count)
{
    char bytes[PIPE_BUF];
    /* Another reader of stdin may have taken the bytes since. */
    if (count && poll(&(struct pollfd){forward.fd, POLLIN}, 1, 0) > 0 &&
        read(forward.fd, bytes, MIN(count, sizeof bytes)) < 0)
        fail_job();
    forward.has_peeked = false;
}

static void on_readable(void *context)
{
    raw_terminal_claim();
    if (is_in_background())
        loop_event_after(forward.retry, BACKGROUND_RETRY_MS);
    else if (!forward.will_peek || !send_peeked_page())
        read_chunk();
    choose_whether_to_read(NULL);
}

/* A pager in the same pipeline may take a key between poll() and read(), so we need a descriptor of
 * our own that can be non-blocking. */
static int open_terminal(void)
{
    signal(SIGTTIN, SIG_IGN);
    int own = open("/proc/self/fd/0", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return own < 0 ? STDIN_FILENO : own;
}

void stdin_forward_start(uint32_t job, const JobSpec *spec)
{
    memory_keep_large_blocks();
    forward.job = job;
    forward.to_terminal = spec->pty;
    forward.will_peek = spec->stdin_to == STDIN_TO__ONE && !spec->pty;
    forward.is_terminal = isatty(STDIN_FILENO) || errno == EIO;
    forward.fd = forward.is_terminal ? open_terminal() : STDIN_FILENO;
    forward.readable = loop_watch_fd(forward.fd, EV_READ, on_readable, NULL);
    forward.retry = loop_timer(choose_whether_to_read, NULL);
    choose_whether_to_read(NULL);
}

void stdin_forward_stop(void)
{
    forward.done = true;
    if (forward.readable)
        choose_whether_to_read(NULL);
}

static void take_reply(void *context, struct frame *frame)
{
    const Reply *reply = frame->envelope->reply;
    forward.in_flight--;
    if (forward.has_peeked)
        consume_peeked(reply->bytes_read);
    forward.done |= reply->status != 0;
    choose_whether_to_read(NULL);
}
