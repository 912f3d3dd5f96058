/* Any bytes give frames or an error, and a frame that is accepted can be sent on unchanged. */
#include "link/reader.h"

#include <string.h>
#include <sys/param.h>

#include "fuzz.h"

/* protobuf-c accepts the forbidden field number 0 if it is padded to two bytes, writes it in one,
 * and then refuses that. No packer pads. */
static bool has_field_zero(const ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->n_unknown_fields; i++)
        if (!message->unknown_fields[i].tag)
            return true;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const void *member = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
        if (field->type != PROTOBUF_C_TYPE_MESSAGE || (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF &&
                                                       *(const uint32_t *)quantifier != field->id))
            continue;
        const ProtobufCMessage *const *inner = repeated ? *(void *const *)member : member;
        for (size_t n = repeated ? *(const size_t *)quantifier : 1; n--;)
            if (inner[n] && has_field_zero(inner[n]))
                return true;
    }
    return false;
}

static void check_round_trip(const struct frame *frame)
{
    if (has_field_zero(frame->message.body))
        return;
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
