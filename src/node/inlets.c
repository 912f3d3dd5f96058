/* Writes standard input to the ranks. A request is answered once every rank has had it, which is
 * what holds the sender back. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "node/job.h"
#include "tree/router.h"

enum {
    USUAL_PIPE = 64 * 1024,
    LARGE_PIPE = 256 * 1024,
};

static bool is_addressed(const struct rank *rank, const Input *input)
{
    return rank->inlet.fd >= 0 && (!input->one_rank || input->rank == rank->number);
}

static void answer_input(struct local_job *job, const struct frame *request)
{
    bool heard = request->envelope->input->end;
    for (uint32_t i = 0; i < job->count && !heard; i++)
        heard = is_addressed(&job->ranks[i], request->envelope->input);
    answer(request, PB(reply, .status = heard ? 0 : STATUS_FAILURE,
                       .text = "no rank reads standard input", .bytes_read = job->offer_read));
}

static void answer_written(struct local_job *job)
{
    size_t done = arrlenu(job->inputs);
    for (uint32_t i = 0; i < job->count && done; i++)
        if (job->ranks[i].inlet.fd >= 0)
            done = MIN(done, job->ranks[i].inlet.request);
    if (!done)
        return;
    for (size_t i = 0; i < done; i++) {
        answer_input(job, job->inputs[i]);
        frame_release(job->inputs[i]);
    }
    arrdeln(job->inputs, 0, done);
    for (uint32_t i = 0; i < job->count; i++)
        if (job->ranks[i].inlet.fd >= 0)
            job->ranks[i].inlet.request -= done;
}

static void close_pipe(struct inlet *inlet)
{
    trigger_destroy(inlet->writable);
    inlet->writable = NULL;
    fd_close(&inlet->fd);
}

/* Returns whether all of it is read. */
static bool note_offer_read(struct rank *rank)
{
    int unread = 0;
    ioctl(rank->inlet.fd, FIONREAD, &unread);
    rank->job->offer_read = (uint32_t)(rank->inlet.offset - (size_t)unread);
    return !unread;
}

/* A pipe of one page is writable again just when that page has been read. Returns whether the offer
 * is settled. */
static bool write_offer(struct rank *rank, const struct blob *bytes)
{
    struct inlet *inlet = &rank->inlet;
    if (!inlet->offered) {
        inlet->offered = true;
        fcntl(inlet->fd, F_SETPIPE_SZ, PIPE_BUF);
        ssize_t count = write(inlet->fd, bytes->data, MIN(bytes->length, PIPE_BUF));
        inlet->offset = count > 0 ? (size_t)count : 0;
        if (count > 0)
            return false;
    }
    if (note_offer_read(rank) && inlet->offset)
        fcntl(inlet->fd, F_SETPIPE_SZ, USUAL_PIPE);
    else
        close_pipe(inlet); /* by the rank */
    inlet->offered = false;
    return true;
}

void inlet_close(struct rank *rank)
{
    if (rank->inlet.fd < 0)
        return;
    if (rank->inlet.offered)
        note_offer_read(rank);
    close_pipe(&rank->inlet);
    answer_written(rank->job);
}

/* Returns false if the pipe is full. */
static bool write_request(struct inlet *inlet, const struct frame *request)
{
    const struct blob *bytes = request->letter.bulk;
    while (inlet->offset < blob_length(bytes)) {
        ssize_t count =
            write(inlet->fd, bytes->data + inlet->offset, bytes->length - inlet->offset);
        if (count < 0 && errno == EAGAIN) {
            fcntl(inlet->fd, F_SETPIPE_SZ, LARGE_PIPE);
            return false;
        }
        if (count < 0)
            break;
        inlet->offset += (size_t)count;
    }
    if (inlet->offset < blob_length(bytes) || request->envelope->input->end)
        close_pipe(inlet);
    return true;
}

static void write_pending(struct rank *rank)
{
    struct inlet *inlet = &rank->inlet;
    struct frame **inputs = rank->job->inputs;
    for (; inlet->fd >= 0 && inlet->request < arrlenu(inputs);
         inlet->request++, inlet->offset = 0) {
        const struct frame *request = inputs[inlet->request];
        const Input *input = request->envelope->input;
        if (is_addressed(rank, input) &&
            !(input->offer && request->letter.bulk ? write_offer(rank, request->letter.bulk)
                                                   : write_request(inlet, request)))
            break;
    }
    if (inlet->fd >= 0)
        trigger_enable(inlet->writable, inlet->request < arrlenu(inputs));
}

static void on_writable(void *context)
{
    struct rank *rank = context;
    write_pending(rank);
    answer_written(rank->job);
}

int inlet_open(struct rank *rank)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    struct stat status = {0};
    fstat(ends[1], &status);
    fd_set_nonblocking(ends[1]);
    rank->inlet = (struct inlet){ends[1], trigger_on_fd(ends[1], EV_WRITE, on_writable, rank),
                                 .inode = status.st_ino};
    return ends[0];
}

void inlets_take(struct local_job *job, struct frame *input)
{
    arrput(job->inputs, frame_hold(input));
    for (uint32_t i = 0; i < job->count; i++)
        if (!job->ranks[i].inlet.offered)
            write_pending(&job->ranks[i]);
    answer_written(job);
}
