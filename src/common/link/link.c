#include "link/link.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/blob_queue.h"
#include "base/loop.h"
#include "link/reader.h"

enum {
    PARTS_PER_WRITE = 256,
    READS_AT_ONCE = 8,
};

/* A stream with its buffers. A link that has moved has two. */
struct lane {
    struct link *link;
    struct stream *stream;
    struct loop_event *readable, *writable;
    struct reader reader;
    struct blob_queue queue;
    bool blocked; /* the stream is full, and `writable` is on */
};

struct link {
    struct lane *first, *second;
    bool peer_moved, paused, finishing;
    bool in_handler, destroyed;
    const struct link_handlers *handlers;
    void *context;
    uint64_t bytes_in, bytes_out;
};

static struct lane *reading_lane(const struct link *link)
{
    if (link->paused || link->destroyed)
        return NULL;
    return link->peer_moved ? link->second : link->first;
}

static struct lane *writing_lane(const struct link *link)
{
    return link->second ? link->second : link->first;
}

static void write_lane(struct lane *lane)
{
    while (!blob_queue_is_empty(&lane->queue)) {
        struct iovec parts[PARTS_PER_WRITE];
        int count = blob_queue_peek(&lane->queue, parts, PARTS_PER_WRITE);
        ssize_t written = lane->stream->write(lane->stream, parts, count);
        if (written < 0 && errno == EAGAIN)
            break;
        if (written < 0) {
            /* The reading side reports the end, after the last frames that the peer sent. */
            blob_queue_clear(&lane->queue);
            break;
        }
        if (lane == writing_lane(lane->link))
            lane->link->bytes_out += (size_t)written;
        blob_queue_drop(&lane->queue, (size_t)written);
    }
    lane->blocked = !blob_queue_is_empty(&lane->queue);
    loop_event_enable(lane->writable, lane->blocked);
}

static void on_writable(void *context)
{
    struct lane *lane = context;
    struct link *link = lane->link;
    write_lane(lane);
    if (link->finishing && !lane->blocked)
        link->handlers->closed(link->context, "all has been written");
}

static void destroy_lane(struct lane *lane)
{
    if (!lane)
        return;
    write_lane(lane);
    loop_event_destroy(lane->readable);
    loop_event_destroy(lane->writable);
    lane->stream->close(lane->stream);
    reader_clear(&lane->reader);
    blob_queue_clear(&lane->queue);
    free(lane);
}

/* Reads from the lane that is due, which may hold frames already. */
static void choose_reading_lane(struct link *link)
{
    struct lane *lane = reading_lane(link);
    loop_event_enable(link->first->readable, lane == link->first || link->peer_moved);
    if (link->second)
        loop_event_enable(link->second->readable, lane == link->second);
    if (lane)
        loop_event_soon(lane->readable);
}

/* Stops early if a handler pauses, moves or destroys the link; the lane may then be gone. */
static bool deliver_frames(struct link *link, struct lane *lane, struct error *error)
{
    while (reading_lane(link) == lane) {
        struct frame *frame;
        if (!reader_next(&lane->reader, &frame, error))
            return false;
        if (!frame)
            break;
        if (frame->envelope->body_case == ENVELOPE__BODY_MOVED) {
            link->peer_moved = true;
            choose_reading_lane(link);
        } else {
            link->handlers->frame(link->context, frame);
        }
        frame_release(frame);
    }
    return true;
}

static bool read_frames(struct link *link, struct lane *lane, struct error *error)
{
    bool more = true;
    for (int reads = 0; deliver_frames(link, lane, error); reads++) {
        if (reading_lane(link) != lane || !more)
            return true;
        size_t size;
        void *space = reader_space(&lane->reader, &size);
        ssize_t count = lane->stream->read(lane->stream, space, size);
        if (count < 0 && errno == EAGAIN)
            return true;
        if (count <= 0)
            return FAIL(error, STATUS_RUNTIME, "%s",
                        count ? strerror(errno) : "the connection was closed");
        link->bytes_in += (size_t)count;
        reader_filled(&lane->reader, (size_t)count);
        more = lane->stream->buffered(lane->stream) ||
               ((size_t)count == size && reads < READS_AT_ONCE);
    }
    return false;
}

/* Only pings follow Moved, and the end of that stream is not the link's. */
static void drain(struct lane *lane)
{
    char pings[512];
    ssize_t count = lane->stream->read(lane->stream, pings, sizeof pings);
    if (count == 0 || (count < 0 && errno != EAGAIN))
        loop_event_enable(lane->readable, false);
}

static void on_readable(void *context)
{
    struct lane *lane = context;
    struct link *link = lane->link;
    struct error error;
    if (link->peer_moved && lane == link->first) {
        drain(lane);
        return;
    }
    link->in_handler = true;
    if (!read_frames(link, lane, &error))
        link->handlers->closed(link->context, error.text);
    else if (!link->destroyed && link->handlers->receiving && reader_is_inside_frame(&lane->reader))
        link->handlers->receiving(link->context);
    link->in_handler = false;
    if (link->destroyed)
        free(link);
}

struct link *link_create(struct stream *stream, const struct link_handlers *handlers, void *context)
{
    struct link *link = NEW(struct link);
    struct lane *lane = link->first = NEW(struct lane);
    lane->link = link;
    lane->stream = stream;
    lane->readable = loop_watch_fd(stream->read_fd, EV_READ, on_readable, lane);
    lane->writable = loop_watch_fd(stream->write_fd, EV_WRITE, on_writable, lane);
    link_set_handlers(link, handlers, context);
    loop_event_enable(lane->readable, true);
    if (stream->buffered(stream))
        loop_event_soon(lane->readable);
    return link;
}

void link_destroy(struct link *link)
{
    if (!link)
        return;
    destroy_lane(link->first);
    destroy_lane(link->second);
    link->destroyed = true;
    if (!link->in_handler)
        free(link);
}

void link_set_handlers(struct link *link, const struct link_handlers *handlers, void *context)
{
    link->handlers = handlers;
    link->context = context;
}

static void send_on(struct lane *lane, const struct message *message)
{
    struct blob *start = frame_pack_start(message);
    blob_queue_push(&lane->queue, start);
    blob_queue_push(&lane->queue, message->payload);
    blob_release(start);
    if (!lane->blocked)
        loop_event_soon(lane->writable);
}

void link_send(struct link *link, const struct message *message)
{
    send_on(writing_lane(link), message);
}

void link_flush(struct link *link)
{
    write_lane(writing_lane(link));
}

void link_finish(struct link *link)
{
    link->finishing = true;
    loop_event_soon(writing_lane(link)->writable);
}

void link_pause(struct link *link)
{
    link->paused = true;
    choose_reading_lane(link);
}

void link_resume(struct link *link)
{
    link->paused = false;
    choose_reading_lane(link);
}

uint64_t link_bytes_in(const struct link *link)
{
    return link->bytes_in;
}

uint64_t link_bytes_out(const struct link *link)
{
    return link->bytes_out;
}

void link_move(struct link *link, struct link *fresh)
{
    if (!link->second) {
        link_send(link, &(struct message){.body = PB(moved)});
        link->second = fresh->first;
        link->second->link = link;
        fresh->first = NULL;
        choose_reading_lane(link);
    }
    link_destroy(fresh);
}

bool link_has_moved(const struct link *link)
{
    return link->second && link->peer_moved;
}

void link_keep_first_stream_busy(struct link *link)
{
    if (!link->first->blocked)
        send_on(link->first, &(struct message){.body = PB(ping)});
}
