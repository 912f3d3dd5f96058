/* Any bytes give frames or an error, and a frame that is accepted can be sent on unchanged. */
#include "link/reader.h"

#include <string.h>
#include <sys/param.h>

#include "fuzz.h"

static void check_round_trip(const struct frame *frame)
{
    struct blob *packed = frame_pack(&frame->message);
    struct frame *again = frame_unpack(packed->data, packed->length);
    REQUIRE(again && again->envelope->body_case == frame->envelope->body_case &&
            blob_length(again->message.payload) == blob_length(frame->message.payload));
    frame_release(again);
    blob_release(packed);
}

static void read_stream(const uint8_t *data, size_t size)
{
    struct reader reader = {0};
    struct error error;
    for (struct frame *frame; reader_next(&reader, &frame, &error) && (frame || size);) {
        if (frame) {
            check_round_trip(frame);
            frame_release(frame);
            continue;
        }
        size_t room;
        void *space = reader_space(&reader, &room);
        room = MIN(MIN(room, size), 1U + *data);
        memcpy(space, data, room);
        reader_filled(&reader, room);
        data += room;
        size -= room;
    }
    reader_clear(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_stream(data, size);
    /* Also without a header, whose lengths a mutation would seldom keep right. */
    struct frame *frame = frame_unpack_envelope(data, size, NULL);
    if (frame)
        check_round_trip(frame);
    frame_release(frame);
    return 0;
}
