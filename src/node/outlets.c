/* Reads what ranks write and sends it to the head, for as long as the job has credit. Without
 * credit the pipes fill, and the ranks wait in write(). */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/files.h"
#include "node/job.h"
#include "tree/router.h"
#include "tree/self.h"

enum {
    PIPE_BLOCK = 4096,
    TERMINAL_BLOCK = 1024,
    USUAL_PIPE = 64 * 1024,
    /* A pipe that has been found full gets this size, so that its writer stops less often. */
    LARGE_PIPE = 512 * 1024,
    /* Past 64 MB of pipes, Linux gives all of a user's programs tiny ones. */
    MOST_LARGE_PIPES = 16,
    /* No pipe holds more. What follows is from a process that goes on writing. */
    MOST_IN_A_DRAIN = 1 << 20,
};

static unsigned large_pipes;

static void use_credit(struct local_job *job, uint64_t cost)
{
    job->credit -= (int64_t)cost;
    job->unreported += cost;
}

static void send_output(struct rank *rank, Channel channel, struct blob *bytes, bool last)
{
    use_credit(rank->job, output_cost(0));
    router_send(&(struct letter){
        .from = my_port(PORT_NODE),
        .to = HEAD,
        .body = PB(output, .job = rank->job->id, .rank = rank->number, .channel = channel,
                   .last = last, .time_us = clock_wall_us(), .cost = rank->job->unreported),
        .bulk = bytes});
    rank->job->unreported = 0;
    blob_release(bytes);
}

static void send_bytes(struct outlet *outlet, struct blob *bytes)
{
    if (!bytes)
        return;
    outlet->spoke = true;
    send_output(outlet->rank, outlet->channel, bytes, false);
}

/* Takes both texts. */
static void send_notice(struct rank *rank, char *who, char *what)
{
    char *text = xprintf("%s on %s: %s", who, self.host, what);
    send_output(rank, CHANNEL__NOTICE, notice_line(text), false);
    free(text);
    free(what);
    free(who);
}

void rank_notice(struct rank *rank, const char *format, ...)
{
    send_notice(rank, xprintf("job %u, rank %u", rank->job->id, rank->number),
                XPRINTF_REST(format));
}

void local_job_notice(struct local_job *job, const char *format, ...)
{
    send_notice(job->ranks, xprintf("job %u", job->id), XPRINTF_REST(format));
}

static struct blob *take_fragment(struct outlet *outlet)
{
    struct blob *fragment = assembler_flush(&outlet->assembler);
    long_lines_count(outlet);
    return fragment;
}

void outlet_pause(struct outlet *outlet, bool paused)
{
    outlet->paused = paused;
    if (outlet->fd >= 0)
        trigger_enable(outlet->readable, !paused);
}

static void outlet_close(struct outlet *outlet)
{
    struct local_job *job = outlet->rank->job;
    if (outlet->fd < 0)
        return;
    struct blob *rest = take_fragment(outlet);
    bool unheard = !outlet->spoke && job->context->report_silence;
    if (outlet->assembler.line_open || (unheard && outlet->channel == CHANNEL__STDOUT))
        send_output(outlet->rank, outlet->channel, rest, true);
    trigger_destroy(outlet->readable);
    fd_close(&outlet->fd);
    large_pipes -= outlet->enlarged;
    job->open_outlets--;
    local_job_check_end(job);
}

void outlet_show_fragment(struct outlet *outlet)
{
    send_bytes(outlet, take_fragment(outlet));
}

/* Asks the kernel, since large buffers that are cut down after small reads riddle the heap with
 * holes. A read that leaves bytes behind takes whole blocks, or its end would look like a prompt.
 */
static size_t size_of_read(const struct outlet *outlet, size_t most)
{
    int ready = 0;
    ioctl(outlet->fd, FIONREAD, &ready);
    return MIN(MAX((size_t)ready, PIPE_BLOCK), roundup(MIN(most, LARGE_PIPE), PIPE_BLOCK));
}

/* Returns how many bytes it got. */
static size_t read_once(struct outlet *outlet, size_t most)
{
    struct local_job *job = outlet->rank->job;
    size_t size = size_of_read(outlet, most);
    bool had_fragment = outlet->assembler.held;
    ssize_t count = read(outlet->fd, assembler_space(&outlet->assembler, size), size);
    bool ended = count == 0 || (count < 0 && errno != EAGAIN); /* a terminal ends with EIO */
    size_t got = count > 0 ? (size_t)count : 0;
    struct blob *lines = assembler_filled(&outlet->assembler, got);
    use_credit(job, got);
    long_lines_count(outlet);
    if (lines || !had_fragment)
        outlet->held_since = clock_ms();
    send_bytes(outlet, lines);
    if (job->credit <= 0 && job->unreported)
        send_output(outlet->rank, CHANNEL__NO_CHANNEL, NULL, false);
    if (got && outlet->assembler.held)
        prompts_watch(outlet);
    if (count == USUAL_PIPE && !outlet->enlarged && large_pipes < MOST_LARGE_PIPES) {
        fcntl(outlet->fd, F_SETPIPE_SZ, LARGE_PIPE);
        outlet->enlarged = true;
        large_pipes++;
    }
    if (!job->running)
        job->bytes_after_exit += got;
    if (ended)
        outlet_close(outlet);
    return got;
}

static bool has_bytes(const struct outlet *outlet)
{
    struct pollfd question = {.fd = outlet->fd, .events = POLLIN};
    return poll(&question, 1, 0) > 0 && question.revents & POLLIN;
}

static void on_readable(void *context)
{
    struct outlet *outlet = context;
    struct local_job *job = outlet->rank->job;
    if (job->credit > 0) {
        size_t allowed = long_lines_allow(outlet);
        if (allowed)
            read_once(outlet, MIN(allowed, (size_t)job->credit));
    } else if (has_bytes(outlet)) {
        outlet_pause(outlet, true);
        arrput(job->paused, outlet);
    } else {
        read_once(outlet, PIPE_BLOCK); /* to find its end */
    }
}

void outlets_credit(struct local_job *job, uint64_t cost)
{
    job->credit += (int64_t)cost;
    /* Those that have waited longest are served first, so that no rank starves. */
    size_t served = 0;
    while (served < arrlenu(job->paused) && job->credit > 0) {
        struct outlet *outlet = job->paused[served++];
        outlet_pause(outlet, false);
        if (outlet->fd >= 0)
            on_readable(outlet);
    }
    if (served)
        arrdeln(job->paused, 0, served);
}

void outlets_drain(struct rank *rank)
{
    for (struct outlet *outlet = rank->outlets; outlet < rank->outlets + 2; outlet++) {
        for (size_t total = 0, count = 1; count && total <= MOST_IN_A_DRAIN && outlet->fd >= 0;
             total += count)
            count = read_once(outlet, LARGE_PIPE);
        outlet_show_fragment(outlet);
    }
}

void outlets_close_idle(struct local_job *job)
{
    for (size_t i = 0; i < 2 * (size_t)job->count; i++) {
        struct outlet *outlet = &job->ranks[i / 2].outlets[i % 2];
        if (outlet->fd >= 0 && !has_bytes(outlet))
            outlet_close(outlet);
    }
}

static bool open_terminal(const Context *context, int ends[2])
{
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] < 0 || unlockpt(ends[0]) < 0 ||
        (ends[1] = ioctl(ends[0], TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0) {
        fd_close(&ends[0]);
        return false;
    }
    /* Bytes pass as they are: the user's own terminal adds the carriage returns. */
    struct termios modes;
    tcgetattr(ends[1], &modes);
    cfmakeraw(&modes);
    tcsetattr(ends[1], TCSANOW, &modes);
    ioctl(ends[0], TIOCSWINSZ,
          &(struct winsize){(unsigned short)context->rows, (unsigned short)context->columns});
    return true;
}

int outlet_open(struct outlet *outlet)
{
    struct local_job *job = outlet->rank->job;
    int ends[2];
    /* A host has few terminals. Ranks that come too late for one still run. */
    bool terminal = job->context->terminals & outlet->channel && open_terminal(job->context, ends);
    if (!terminal && pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    outlet->fd = ends[0];
    outlet->assembler.block = terminal ? TERMINAL_BLOCK : PIPE_BLOCK;
    outlet->readable = trigger_on_fd(outlet->fd, EV_READ, on_readable, outlet);
    fd_set_nonblocking(outlet->fd);
    trigger_enable(outlet->readable, true);
    job->open_outlets++;
    return ends[1];
}
