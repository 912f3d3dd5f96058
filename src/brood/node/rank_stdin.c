#include "node/rank_stdin.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

enum {
    USUAL_PIPE = 64 * 1024,
    LARGE_PIPE = 256 * 1024,
};

static bool is_addressed(const struct rank *rank, const Input *input)
{
    return rank->stdin_pipe.fd >= 0 && (!input->one_rank || input->rank == rank->number);
}

static void reply_to_input(struct local_job *job, const struct frame *request)
{
    bool delivered = request->envelope->input->end;
    for (uint32_t i = 0; i < job->count && !delivered; i++)
        delivered = is_addressed(&job->ranks[i], request->envelope->input);
    reply_with(job->node->endpoint, request,
               PB(reply, .status = delivered ? 0 : STATUS_FAILURE,
                  .text = "no rank reads standard input", .bytes_read = job->peeked_read));
}

static void reply_to_written(struct local_job *job)
{
    size_t done = arrlenu(job->inputs);
    for (uint32_t i = 0; i < job->count && done; i++)
        if (job->ranks[i].stdin_pipe.fd >= 0)
            done = MIN(done, job->ranks[i].stdin_pipe.request);
    if (!done)
        return;
    for (size_t i = 0; i < done; i++) {
        reply_to_input(job, job->inputs[i]);
        frame_release(job->inputs[i]);
    }
    arrdeln(job->inputs, 0, done);
    for (uint32_t i = 0; i < job->count; i++)
        if (job->ranks[i].stdin_pipe.fd >= 0)
            job->ranks[i].stdin_pipe.request -= done;
}

static void close_pipe(struct rank_stdin *stdin_pipe)
{
    loop_event_destroy(stdin_pipe->writable);
    stdin_pipe->writable = NULL;
    fd_close(&stdin_pipe->fd);
}

/* Returns whether all of it is read. */
static bool note_peeked_read(struct rank *rank)
{
    int unread = 0;
    ioctl(rank->stdin_pipe.fd, FIONREAD, &unread);
    rank->job->peeked_read = (uint32_t)(rank->stdin_pipe.offset - (size_t)unread);
    return !unread;
}

/* A pipe of one page is writable again just when that page has been read. Returns whether the rank
 * has read it, or has closed the pipe. */
static bool write_peeked(struct rank *rank, const struct blob *bytes)
{
    struct rank_stdin *stdin_pipe = &rank->stdin_pipe;
    if (!stdin_pipe->holds_peeked) {
        stdin_pipe->holds_peeked = true;
        fcntl(stdin_pipe->fd, F_SETPIPE_SZ, PIPE_BUF);
        ssize_t count = write(stdin_pipe->fd, bytes->data, MIN(bytes->length, PIPE_BUF));
        stdin_pipe->offset = count > 0 ? (size_t)count : 0;
        if (count > 0)
            return false;
    }
    if (note_peeked_read(rank) && stdin_pipe->offset)
        fcntl(stdin_pipe->fd, F_SETPIPE_SZ, USUAL_PIPE);
    else if (poll(&(struct pollfd){.fd = stdin_pipe->fd}, 1, 0) != 0)
        close_pipe(stdin_pipe); /* by the rank */
    else                        /* it has enlarged the pipe, and so means to read */
        rank->job->peeked_read = (uint32_t)stdin_pipe->offset;
    stdin_pipe->holds_peeked = false;
    return true;
}

void rank_stdin_close(struct rank *rank)
{
    if (rank->stdin_pipe.fd < 0)
        return;
    if (rank->stdin_pipe.holds_peeked)
        note_peeked_read(rank);
    close_pipe(&rank->stdin_pipe);
    reply_to_written(rank->job);
}

/* Returns false if the pipe is full. */
static bool write_request(struct rank_stdin *stdin_pipe, const struct frame *request)
{
    const struct blob *bytes = request->message.payload;
    while (bytes && stdin_pipe->offset < bytes->length) {
        ssize_t count = write(stdin_pipe->fd, bytes->data + stdin_pipe->offset,
                              bytes->length - stdin_pipe->offset);
        if (count < 0 && errno == EAGAIN) {
            fcntl(stdin_pipe->fd, F_SETPIPE_SZ, LARGE_PIPE);
            return false;
        }
        if (count < 0)
            break;
        stdin_pipe->offset += (size_t)count;
    }
    if (stdin_pipe->offset < blob_length(bytes) || request->envelope->input->end)
        close_pipe(stdin_pipe);
    return true;
}

static void write_pending(struct rank *rank)
{
    struct rank_stdin *stdin_pipe = &rank->stdin_pipe;
    struct frame **inputs = rank->job->inputs;
    for (; stdin_pipe->fd >= 0 && stdin_pipe->request < arrlenu(inputs);
         stdin_pipe->request++, stdin_pipe->offset = 0) {
        const struct frame *request = inputs[stdin_pipe->request];
        const Input *input = request->envelope->input;
        if (is_addressed(rank, input) && !(input->peeked && request->message.payload
                                               ? write_peeked(rank, request->message.payload)
                                               : write_request(stdin_pipe, request)))
            break;
    }
    if (stdin_pipe->fd >= 0)
        loop_event_enable(stdin_pipe->writable, stdin_pipe->request < arrlenu(inputs));
}

static void on_writable(void *context)
{
    struct rank *rank = context;
    write_pending(rank);
    reply_to_written(rank->job);
}

void rank_stdin_watch(struct rank *rank, int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    fd_set_nonblocking(fd);
    rank->stdin_pipe = (struct rank_stdin){fd, loop_watch_fd(fd, EV_WRITE, on_writable, rank),
                                           .inode = status.st_ino};
}

int rank_stdin_open(struct rank *rank)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    rank_stdin_watch(rank, ends[1]);
    return ends[0];
}

void rank_stdin_take(struct local_job *job, struct frame *input)
{
    arrput(job->inputs, frame_hold(input));
    for (uint32_t i = 0; i < job->count; i++)
        if (!job->ranks[i].stdin_pipe.holds_peeked)
            write_pending(&job->ranks[i]);
    reply_to_written(job);
}
