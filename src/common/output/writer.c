#include "output/writer.h"

#include <stdio.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/work.h"

enum {
    STATUS_SIZE = 256,
    /* Credit goes back after each batch, while more is still to be written. */
    BATCH_SIZE = 1024 * 1024,
    /* A frame takes far more room than output_cost() counts for it. While the thread falls behind,
     * those with fewer bytes than this wait packed. */
    SMALL_OUTPUT = 2048,
    MOST_UNPACKED = 256,
};

/* One of `frame` and `packed` is set. */
struct item {
    struct frame *frame;
    struct blob *packed;
    size_t length;
};

struct batch {
    struct item *items;
    char status[STATUS_SIZE];
    bool is_last;
};

struct writer {
    const struct writer_events *events;
    void *context;
    struct batch next;
    struct loop_event *due;
    bool busy, has_news, failure_reported;
    /* These are the thread's while `busy`. */
    struct sink *sink;
    struct batch current;
    bool status_shown;
    int again_ms;
};

static unsigned busy_writers;
static atomic_uint steps;

static void draw_status(struct writer *writer, const char *line)
{
    if (writer->status_shown || *line)
        dprintf(STDERR_FILENO, "\r%s\033[K", line);
    writer->status_shown = *line;
}

static void write_batch(void *context)
{
    struct writer *writer = context;
    struct batch *batch = &writer->current;
    if (batch->items)
        draw_status(writer, "");
    FOR_EACH (item, batch->items) {
        struct frame *frame =
            item->frame ? item->frame : frame_unpack(item->packed->data, item->packed->length);
        blob_release(item->packed);
        sink_put(writer->sink, frame);
        frame_release(frame);
        steps++;
    }
    arrfree(batch->items);
    writer->again_ms = sink_flush(writer->sink);
    if (batch->is_last)
        sink_finish(writer->sink);
    if (!sink_line_is_open(writer->sink))
        draw_status(writer, batch->is_last ? "" : batch->status);
    steps++;
}

static void on_written(void *context)
{
    struct writer *writer = context;
    const struct error *failure = sink_failure(writer->sink);
    uint64_t consumed = sink_take_consumed(writer->sink);
    writer->busy = false;
    busy_writers--;
    if (failure && !writer->failure_reported)
        writer->events->failed(writer->context, failure);
    writer->failure_reported = failure;
    if (consumed)
        writer->events->consumed(writer->context, consumed);
    if (writer->current.is_last)
        writer->events->finished(writer->context);
    else if (writer->has_news || writer->next.items)
        loop_event_soon(writer->due);
    else if (writer->again_ms >= 0)
        loop_event_after(writer->due, (uint64_t)writer->again_ms);
}

/* Splits the oldest items off, up to BATCH_SIZE. */
static struct batch take_batch(struct batch *next)
{
    struct batch batch = *next;
    batch.items = NULL;
    for (size_t i = 0, bytes = 0; i < arrlenu(next->items) && bytes < BATCH_SIZE; i++) {
        arrput(batch.items, next->items[i]);
        bytes += next->items[i].length;
    }
    if (arrlen(batch.items) < arrlen(next->items))
        arrdeln(next->items, 0, arrlenu(batch.items));
    else
        arrfree(next->items);
    batch.is_last &= !next->items;
    return batch;
}

static void start_batch(void *context)
{
    struct writer *writer = context;
    writer->has_news = writer->busy;
    if (writer->busy)
        return;
    writer->busy = true;
    busy_writers++;
    steps++;
    writer->current = take_batch(&writer->next);
    work_start(write_batch, on_written, writer);
}

struct writer *writer_create(struct sink *sink, const struct writer_events *events, void *context)
{
    struct writer *writer = NEW(struct writer);
    *writer = (struct writer){events, context, .sink = sink};
    writer->due = loop_timer(start_batch, writer);
    memory_keep_large_blocks();
    return writer;
}

void writer_destroy(struct writer *writer)
{
    if (!writer)
        return;
    sink_destroy(writer->sink);
    loop_event_destroy(writer->due);
    free(writer);
}

void writer_put(struct writer *writer, struct frame *output)
{
    struct item item = {.length = blob_length(output->message.payload)};
    if (arrlen(writer->next.items) < MOST_UNPACKED || item.length >= SMALL_OUTPUT)
        item.frame = frame_hold(output);
    else
        item.packed = frame_pack(&output->message);
    arrput(writer->next.items, item);
    loop_event_soon(writer->due);
}

void writer_show_status(struct writer *writer, const char *line)
{
    snprintf(writer->next.status, STATUS_SIZE, "%s", line);
    loop_event_soon(writer->due);
}

void writer_finish(struct writer *writer)
{
    writer->next.is_last = true;
    loop_event_soon(writer->due);
}

bool writers_are_stuck(void)
{
    static unsigned before;
    bool stuck = busy_writers && steps == before;
    before = steps;
    return stuck;
}
