#include "link/frame.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

enum {
    OUTPUT_OVERHEAD = 128
};

static Envelope wrap(const struct letter *letter)
{
    const ProtobufCMessage *body = letter->body;
    Envelope envelope =
        *PB(envelope, .from_daemon = letter->from.daemon, .from_port = letter->from.port,
            .to_daemon = letter->to.daemon, .to_port = letter->to.port, .tag = letter->tag,
            .pooled_bulk = letter->pooled_bulk);
    for (unsigned i = 0; i < envelope__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &envelope__descriptor.fields[i];
        if (field->descriptor == body->descriptor) {
            envelope.body_case = field->id;
            /* Every member of the union is a pointer to a message. */
            envelope.reply = (Reply *)body;
            return envelope;
        }
    }
    die("%s cannot be sent by itself", body->descriptor->name);
}

static struct blob *pack(const struct letter *letter, size_t room_behind)
{
    Envelope envelope = wrap(letter);
    size_t size = envelope__get_packed_size(&envelope);
    struct blob *packed = blob_create(FRAME_HEADER_SIZE + size + room_behind);
    uint32_t header[] = {htonl(FRAME_MAGIC), htonl((uint32_t)size),
                         htonl((uint32_t)blob_length(letter->bulk))};
    memcpy(packed->data, header, sizeof header);
    envelope__pack(&envelope, (uint8_t *)packed->data + FRAME_HEADER_SIZE);
    return packed;
}

struct blob *frame_pack_start(const struct letter *letter)
{
    return pack(letter, 0);
}

struct blob *frame_pack(const struct letter *letter)
{
    size_t bulk_size = blob_length(letter->bulk);
    struct blob *packed = pack(letter, bulk_size);
    if (bulk_size)
        memcpy(packed->data + packed->length - bulk_size, letter->bulk->data, bulk_size);
    return packed;
}

bool frame_parse_header(const void *header, size_t *envelope_size, size_t *bulk_size,
                        struct error *error)
{
    uint32_t words[3];
    memcpy(words, header, sizeof words);
    *envelope_size = ntohl(words[1]);
    *bulk_size = ntohl(words[2]);
    if (ntohl(words[0]) != FRAME_MAGIC)
        return FAIL(error, STATUS_RUNTIME, "the other side is not this version of brood");
    if (*envelope_size > MAX_ENVELOPE_SIZE || *bulk_size > MAX_BULK_SIZE)
        return FAIL(error, STATUS_RUNTIME, "a message is too large");
    return true;
}

struct frame *frame_unpack_envelope(const void *envelope, size_t size, struct blob *bulk)
{
    struct frame *frame = NEW(struct frame);
    frame->references = 1;
    Envelope *in = frame->envelope =
        pb_unpack(&frame->arena, &envelope__descriptor, envelope, size);
    if (!in || in->body_case == ENVELOPE__BODY__NOT_SET || !in->reply) {
        frame_release(frame);
        return NULL;
    }
    frame->letter = (struct letter){.from = {in->from_daemon, in->from_port},
                                    .to = {in->to_daemon, in->to_port},
                                    .tag = in->tag,
                                    .body = in->reply,
                                    .bulk = blob_hold(bulk)};
    return frame;
}

struct frame *frame_unpack(const void *data, size_t size)
{
    size_t envelope_size, bulk_size;
    struct error ignored;
    if (size < FRAME_HEADER_SIZE ||
        !frame_parse_header(data, &envelope_size, &bulk_size, &ignored) ||
        size != FRAME_HEADER_SIZE + envelope_size + bulk_size)
        return NULL;
    const char *envelope = (const char *)data + FRAME_HEADER_SIZE;
    struct blob *bulk = bulk_size ? blob_copy(envelope + envelope_size, bulk_size) : NULL;
    struct frame *frame = frame_unpack_envelope(envelope, envelope_size, bulk);
    blob_release(bulk);
    return frame;
}

struct frame *frame_from_letter(const struct letter *letter)
{
    struct blob *start = frame_pack_start(letter);
    struct frame *frame = frame_unpack_envelope(start->data + FRAME_HEADER_SIZE,
                                                start->length - FRAME_HEADER_SIZE, letter->bulk);
    blob_release(start);
    return frame;
}

struct frame *frame_hold(struct frame *frame)
{
    frame->references++;
    return frame;
}

void frame_release(struct frame *frame)
{
    if (!frame || --frame->references)
        return;
    blob_release(frame->letter.bulk);
    arena_clear(&frame->arena);
    free(frame);
}

bool frame_is_refusal(const struct frame *frame, struct error *error)
{
    const Envelope *envelope = frame->envelope;
    if (envelope->body_case != ENVELOPE__BODY_REPLY || !envelope->reply->status)
        return false;
    error_set(error, (int)envelope->reply->status, "%s", envelope->reply->text);
    return true;
}

bool address_equal(struct address a, struct address b)
{
    return a.daemon == b.daemon && a.port == b.port;
}

uint64_t output_cost(size_t bytes)
{
    return bytes + OUTPUT_OVERHEAD;
}

struct blob *notice_line(const char *text)
{
    char *line = xprintf("brood: %s\n", text);
    struct blob *bytes = blob_copy(line, strlen(line));
    free(line);
    return bytes;
}
