/* Cuts a byte stream into frames, reading payloads in place. A zeroed struct is ready. */
#pragma once

#include "link/frame.h"

struct reader {
    char *staged;
    size_t taken;
    struct frame *partial; /* its payload is still coming */
    size_t payload_filled;
};

/* Where the next bytes of the stream must go, and how many fit. */
void *reader_space(struct reader *reader, size_t *size);
void reader_filled(struct reader *reader, size_t count);
/* Sets *frame to the next whole frame, which the caller releases, or to NULL. */
bool reader_next(struct reader *reader, struct frame **frame, struct error *error);
/* Whether it holds bytes that reader_next() has not made into a frame. */
bool reader_is_inside_frame(const struct reader *reader);
void reader_clear(struct reader *reader);

/* Waits for one frame without payload on a blocking descriptor, and takes nothing of what follows
 * it. For a process that has no event loop yet. NULL unless it is of this kind. */
struct frame *reader_await_first(int fd, Envelope__BodyCase kind);
