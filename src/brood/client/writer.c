#include "client/writer.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/loop.h"
#include "output/sink.h"

enum {
    STATUS_SIZE = 256,
    /* Credit goes back in steps of this size, while more is still being written. */
    REPORT_EVERY = 256 * 1024,
    /* A frame takes far more room than output_cost() counts for it. While the thread falls behind,
     * those with fewer bytes than this wait packed. */
    SMALL_OUTPUT = 2048,
    MOST_UNPACKED = 256,
};

/* One of the two is set. */
struct item {
    struct frame *frame;
    struct blob *packed;
};

/* What the loop hands to the thread. */
struct work {
    struct item *items;
    char status[STATUS_SIZE];
    bool finish;
};

/* What the thread hands back. */
struct results {
    uint64_t consumed;
    struct error failure;
    bool finished;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t work_added;
    bool has_work;
    struct work work;
    struct results results;
    atomic_uint steps; /* odd while the thread works */
} shared = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static struct {
    const Format *format;
    const struct writer_events *events;
    uint32_t root;
    uint64_t since_us;
    struct sink *sink; /* the thread's, once that runs */
    int results_fd;
    struct loop_event *has_results;
    bool failure_reported;
} writer;

static void report(bool finished)
{
    const struct error *failure = sink_failure(writer.sink);
    pthread_mutex_lock(&shared.lock);
    shared.results.consumed += sink_take_consumed(writer.sink);
    shared.results.finished = finished;
    if (failure)
        shared.results.failure = *failure;
    pthread_mutex_unlock(&shared.lock);
    eventfd_write(writer.results_fd, 1);
}

/* Returns early, with no items, after `timeout_ms` unless that is -1. */
static struct work await_work(int timeout_ms)
{
    uint64_t end_ms = clock_ms() + (uint64_t)timeout_ms;
    struct timespec end = {(time_t)(end_ms / 1000), (long)(end_ms % 1000) * 1000000};
    pthread_mutex_lock(&shared.lock);
    if (!shared.has_work && timeout_ms < 0)
        pthread_cond_wait(&shared.work_added, &shared.lock);
    else if (!shared.has_work)
        pthread_cond_clockwait(&shared.work_added, &shared.lock, CLOCK_MONOTONIC, &end);
    struct work work = shared.work;
    shared.work.items = NULL;
    shared.has_work = false;
    pthread_mutex_unlock(&shared.lock);
    return work;
}

static void draw_status(const char *line)
{
    static bool shown;
    if (shown || *line)
        dprintf(STDERR_FILENO, "\r%s\033[K", line);
    shown = *line;
}

static void write_items(struct item *items)
{
    size_t unreported = 0;
    if (items)
        draw_status("");
    FOR_EACH (item, items) {
        struct frame *frame =
            item->frame ? item->frame : frame_unpack(item->packed->data, item->packed->length);
        blob_release(item->packed);
        unreported += blob_length(frame->message.payload);
        sink_put(writer.sink, frame);
        frame_release(frame);
        shared.steps += 2;
        if (unreported >= REPORT_EVERY) {
            report(false);
            unreported = 0;
        }
    }
    arrfree(items);
}

static void *write_until_finished(void *unused)
{
    for (int timeout_ms = -1;;) {
        struct work work = await_work(timeout_ms);
        shared.steps++;
        write_items(work.items);
        timeout_ms = sink_flush(writer.sink);
        if (work.finish)
            sink_finish(writer.sink);
        if (!sink_line_is_open(writer.sink))
            draw_status(work.finish ? "" : work.status);
        shared.steps++;
        report(work.finish);
        if (work.finish)
            return NULL;
    }
}

static void take_results(void *context)
{
    eventfd_read(writer.results_fd, &(eventfd_t){0});
    pthread_mutex_lock(&shared.lock);
    struct results results = shared.results;
    shared.results.consumed = 0;
    pthread_mutex_unlock(&shared.lock);
    if (results.consumed)
        writer.events->consumed(results.consumed);
    if (results.failure.status && !writer.failure_reported) {
        writer.failure_reported = true;
        writer.events->failed(&results.failure);
    }
    if (results.finished)
        writer.events->finished();
}

/* A job that writes nothing never pays for the thread. */
static void start_thread(void)
{
    memory_keep_large_blocks();
    writer.sink = sink_create(writer.format, writer.root, writer.since_us);
    writer.results_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_t thread;
    if (writer.results_fd < 0 || pthread_create(&thread, NULL, write_until_finished, NULL) != 0)
        die("cannot start a thread for output");
    pthread_detach(thread);
    writer.has_results = loop_watch_fd(writer.results_fd, EV_READ, take_results, NULL);
    loop_event_enable(writer.has_results, true);
}

static struct work *lock_work(void)
{
    if (!writer.sink)
        start_thread();
    pthread_mutex_lock(&shared.lock);
    return &shared.work;
}

static void post_work(void)
{
    shared.has_work = true;
    pthread_mutex_unlock(&shared.lock);
    pthread_cond_signal(&shared.work_added);
}

void writer_init(const Format *format, const struct writer_events *events)
{
    writer.format = format;
    writer.events = events;
    writer.since_us = clock_wall_us();
}

void writer_set_root(uint32_t job)
{
    writer.root = job;
}

void writer_put(struct frame *output)
{
    struct work *work = lock_work();
    if (arrlen(work->items) < MOST_UNPACKED || blob_length(output->message.payload) >= SMALL_OUTPUT)
        arrput(work->items, (struct item){.frame = frame_hold(output)});
    else
        arrput(work->items, (struct item){.packed = frame_pack(&output->message)});
    post_work();
}

void writer_say(const char *format, ...)
{
    char *text = XPRINTF_REST(format);
    struct frame *notice = sink_notice(text);
    writer_put(notice);
    frame_release(notice);
    free(text);
}

void writer_show_status(const char *line)
{
    snprintf(lock_work()->status, STATUS_SIZE, "%s", line);
    post_work();
}

void writer_finish(void)
{
    if (!writer.sink) {
        writer.events->finished();
        return;
    }
    lock_work()->finish = true;
    post_work();
}

bool writer_is_stuck(void)
{
    static unsigned before;
    unsigned now = shared.steps;
    bool stuck = now % 2 && now == before;
    before = now;
    return stuck;
}
