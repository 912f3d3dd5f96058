/* Frames in both directions over a stream, in order, on the event loop. Sending never blocks: what
 * a link may hold is bounded by the credits of output and input, not here. The process must ignore
 * or block SIGPIPE. */
#pragma once

#include "link/frame.h"
#include "link/stream.h"

struct link;

struct link_handlers {
    void (*frame)(void *context, struct frame *frame);
    /* The stream has ended or is broken. The owner must destroy the link. */
    void (*closed)(void *context, const char *reason);
    /* May be NULL. Bytes have come, but not the end of a frame. */
    void (*receiving)(void *context);
};

/* `handlers` may be NULL, if they are set before the loop goes on. */
struct link *link_create(struct stream *stream, const struct link_handlers *handlers,
                         void *context);
/* Writes what the stream takes at once and closes it. Accepts NULL; safe inside a handler. */
void link_destroy(struct link *link);
void link_set_handlers(struct link *link, const struct link_handlers *handlers, void *context);

/* Queues the message. All that is queued in one turn of the loop is written together. */
void link_send(struct link *link, const struct message *message);
/* Writes what the stream takes at once, without waiting for the turn to end. */
void link_flush(struct link *link);
/* Has `closed` called once all that is queued is written. Not for a link that has moved. */
void link_finish(struct link *link);

/* Reads nothing until link_resume(), while the owner takes a preamble from the stream itself. */
void link_pause(struct link *link);
void link_resume(struct link *link);

/* How many bytes have been read and written. */
uint64_t link_bytes_in(const struct link *link);
uint64_t link_bytes_out(const struct link *link);

/* Moves `link`, once, to the stream of `fresh`, which is destroyed. Both sides do this; each writes
 * Moved as its last frame on the old stream, so no order is lost. */
void link_move(struct link *link, struct link *fresh);
/* Whether both sides have moved, so that the old stream may end. */
bool link_has_moved(const struct link *link);
/* Sends a Ping on the stream that the link began with, whether or not it has moved. */
void link_keep_first_stream_busy(struct link *link);
