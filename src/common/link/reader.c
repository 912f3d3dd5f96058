#include "link/reader.h"

#include <string.h>
#include <unistd.h>

#include "base/containers.h"

enum {
    READ_SIZE = 16 * 1024,
    LARGEST_IDLE_BUFFER = 4 * READ_SIZE,
};

void *reader_space(struct reader *reader, size_t *size)
{
    if (reader->partial) {
        struct blob *payload = reader->partial->message.payload;
        *size = payload->length - reader->payload_filled;
        return payload->data + reader->payload_filled;
    }
    if (reader->taken)
        arrdeln(reader->staged, 0, reader->taken);
    reader->taken = 0;
    size_t length = arrlenu(reader->staged);
    if (!length && arrcap(reader->staged) > LARGEST_IDLE_BUFFER)
        arrfree(reader->staged);
    arrsetcap(reader->staged, length + READ_SIZE);
    *size = arrcap(reader->staged) - length;
    return reader->staged + length;
}

void reader_filled(struct reader *reader, size_t count)
{
    if (reader->partial)
        reader->payload_filled += count;
    else
        (void)arraddnindex(reader->staged, count);
}

/* Makes a partial frame, if a whole header and Envelope are staged. */
static bool start_frame(struct reader *reader, struct error *error)
{
    size_t staged = arrlenu(reader->staged) - reader->taken, envelope_size, payload_size;
    if (staged < FRAME_HEADER_SIZE)
        return true;
    const char *header = reader->staged + reader->taken;
    if (!frame_parse_header(header, &envelope_size, &payload_size, error))
        return false;
    size_t start_size = FRAME_HEADER_SIZE + envelope_size;
    if (staged < start_size)
        return true;

    struct blob *payload = payload_size ? blob_create(payload_size) : NULL;
    reader->payload_filled = MIN(payload_size, staged - start_size);
    if (payload)
        memcpy(payload->data, header + start_size, reader->payload_filled);
    reader->partial = frame_unpack_envelope(header + FRAME_HEADER_SIZE, envelope_size, payload);
    reader->taken += start_size + reader->payload_filled;
    blob_release(payload);
    return reader->partial || FAIL(error, STATUS_RUNTIME, "a message is malformed");
}

bool reader_next(struct reader *reader, struct frame **frame, struct error *error)
{
    *frame = NULL;
    if (!reader->partial && !start_frame(reader, error))
        return false;
    if (reader->partial &&
        reader->payload_filled == blob_length(reader->partial->message.payload)) {
        *frame = reader->partial;
        reader->partial = NULL;
    }
    return true;
}

bool reader_is_inside_frame(const struct reader *reader)
{
    return reader->partial || arrlenu(reader->staged) > reader->taken;
}

void reader_clear(struct reader *reader)
{
    arrfree(reader->staged);
    frame_release(reader->partial);
    *reader = (struct reader){0};
}

static bool read_exactly(int fd, char *bytes, size_t size)
{
    for (ssize_t count; size; bytes += count, size -= (size_t)count)
        if ((count = read(fd, bytes, size)) <= 0)
            return false;
    return true;
}

struct frame *reader_await_first(int fd, Envelope__BodyCase kind)
{
    char header[FRAME_HEADER_SIZE];
    size_t size, payload_size;
    struct error ignored;
    if (!read_exactly(fd, header, sizeof header) ||
        !frame_parse_header(header, &size, &payload_size, &ignored) || payload_size)
        return NULL;
    char *packed = xrealloc(NULL, size);
    struct frame *frame =
        read_exactly(fd, packed, size) ? frame_unpack_envelope(packed, size, NULL) : NULL;
    free(packed);
    if (frame && frame->envelope->body_case == kind)
        return frame;
    frame_release(frame);
    return NULL;
}
