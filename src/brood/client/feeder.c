#include "client/feeder.h"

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
#include <unistd.h>

#include "base/loop.h"
#include "client/session.h"

enum {
    CHUNK = 256 * 1024,
    MOST_IN_FLIGHT = 8,
    /* Nothing tells a running job that `fg` has given it the terminal. */
    BACKGROUND_REST_MS = 200,
};

static struct {
    uint32_t job;
    int fd;
    bool is_terminal, done;
    bool will_offer, has_offered;
    unsigned in_flight;
    struct loop_event *readable, *rested;
} feeder;

static frame_handler take_reply;

bool feeder_has_nothing(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) < 0 ||
           (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3)); /* /dev/null */
}

static void choose_whether_to_read(void *context)
{
    loop_event_enable(feeder.readable, !feeder.done && !feeder.has_offered &&
                                           feeder.in_flight < MOST_IN_FLIGHT &&
                                           !loop_event_is_on(feeder.rested));
}

static bool is_in_background(void)
{
    pid_t foreground = feeder.is_terminal ? tcgetpgrp(feeder.fd) : -1;
    return foreground > 0 && foreground != getpgrp();
}

/* The ranks must not take what they have had for all there is, so their input gets no end. */
static void fail_job(void)
{
    char *reason = xprintf("cannot read standard input: %m");
    feeder.done = true;
    session_send(
        PB(kill, .job = feeder.job, .signal = SIGTERM, .status = STATUS_RUNTIME, .reason = reason));
    free(reason);
}

static void read_chunk(void)
{
    struct blob *chunk = blob_create(CHUNK);
    ssize_t count = read(feeder.fd, chunk->data, CHUNK);
    bool is_for_later = count < 0 && (errno == EAGAIN || is_in_background());
    /* After a logout, a terminal gives errors in place of an end. */
    if (count < 0 && !is_for_later && !feeder.is_terminal) {
        fail_job();
    } else if (!is_for_later) {
        feeder.done = count <= 0;
        feeder.in_flight++;
        chunk = blob_resize(chunk, feeder.done ? 0 : (size_t)count);
        session_request(
            (struct request){PB(input, .job = feeder.job, .end = feeder.done), chunk, take_reply});
    }
    blob_release(chunk);
}

static ssize_t peek_pipe(void *bytes, size_t size)
{
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) < 0)
        return -1;
    ssize_t count = tee(feeder.fd, copy[1], size, SPLICE_F_NONBLOCK);
    count = count > 0 ? read(copy[0], bytes, size) : count;
    close(copy[0]);
    close(copy[1]);
    return count;
}

/* Returns false if stdin is of a kind that cannot be peeked at, or has ended. */
static bool offer_first_page(void)
{
    struct stat status = {0};
    fstat(feeder.fd, &status);
    char bytes[PIPE_BUF];
    ssize_t count = S_ISFIFO(status.st_mode) ? peek_pipe(bytes, sizeof bytes)
                    : S_ISREG(status.st_mode)
                        ? pread(feeder.fd, bytes, sizeof bytes, lseek(feeder.fd, 0, SEEK_CUR))
                        : recv(feeder.fd, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
    feeder.will_offer = false;
    feeder.has_offered = count > 0;
    if (!feeder.has_offered)
        return false;
    struct blob *page = blob_copy(bytes, (size_t)count);
    feeder.in_flight++;
    session_request(
        (struct request){PB(input, .job = feeder.job, .offer = true), page, take_reply});
    blob_release(page);
    return true;
}

static void take_offered(size_t count)
{
    char bytes[PIPE_BUF];
    /* Somebody else who reads it may have been quicker. */
    if (count && poll(&(struct pollfd){feeder.fd, POLLIN}, 1, 0) > 0 &&
        read(feeder.fd, bytes, MIN(count, sizeof bytes)) < 0)
        fail_job();
    feeder.has_offered = false;
}

static void on_readable(void *context)
{
    if (is_in_background())
        loop_event_after(feeder.rested, BACKGROUND_REST_MS);
    else if (!feeder.will_offer || !offer_first_page())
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

void feeder_start(uint32_t job, bool for_one_rank)
{
    memory_keep_large_blocks();
    feeder.job = job;
    feeder.will_offer = for_one_rank;
    feeder.is_terminal = isatty(STDIN_FILENO) || errno == EIO;
    feeder.fd = feeder.is_terminal ? open_terminal() : STDIN_FILENO;
    feeder.readable = loop_watch_fd(feeder.fd, EV_READ, on_readable, NULL);
    feeder.rested = loop_timer(choose_whether_to_read, NULL);
    choose_whether_to_read(NULL);
}

static void take_reply(void *context, struct frame *frame)
{
    const Reply *reply = frame->envelope->reply;
    feeder.in_flight--;
    if (feeder.has_offered)
        take_offered(reply->bytes_read);
    feeder.done |= reply->status != 0;
    choose_whether_to_read(NULL);
}
