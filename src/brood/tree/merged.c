#include "tree/merged.h"

#include <string.h>

#include "base/containers.h"

struct merger {
    struct arena arena;
    Merged merged;
    /* Places in `merged.envelopes`. The parts of one Merged from below share their envelope. */
    struct {
        const Envelope *key;
        uint32_t value;
    } * by_envelope;
    struct {
        size_t key;
        uint32_t value;
    } * by_hash;
};

static ProtobufCBinaryData pack_common_part(struct arena *arena, const Envelope *envelope)
{
    Envelope common = *envelope;
    common.from_daemon = 0;
    common.sequence = common.ack = 0;
    uint8_t *bytes = arena_alloc(arena, envelope__get_packed_size(&common));
    return (ProtobufCBinaryData){envelope__pack(&common, bytes), bytes};
}

static uint32_t find_or_add(struct merger *merger, ProtobufCBinaryData packed)
{
    size_t hash = stbds_hash_bytes(packed.data, packed.len, 0);
    ptrdiff_t at = hmgeti(merger->by_hash, hash);
    const ProtobufCBinaryData *known =
        at < 0 ? NULL : &merger->merged.envelopes[merger->by_hash[at].value];
    if (known && known->len == packed.len && memcmp(known->data, packed.data, packed.len) == 0)
        return merger->by_hash[at].value;
    uint32_t place = (uint32_t)merger->merged.n_envelopes;
    PB_APPEND(&merger->arena, &merger->merged, envelopes, packed);
    hmput(merger->by_hash, hash, place);
    return place;
}

static void add_part(struct merger *merger, const struct frame *frame)
{
    const struct message *message = &frame->message;
    if (hmgeti(merger->by_envelope, frame->envelope) < 0) {
        uint32_t place = find_or_add(merger, pack_common_part(&merger->arena, frame->envelope));
        hmput(merger->by_envelope, frame->envelope, place);
    }
    Part *part =
        PB_IN(&merger->arena, part, .daemon = message->from.daemon, .sequence = message->sequence,
              .ack = message->ack, .envelope = hmget(merger->by_envelope, frame->envelope),
              .payload_length = (uint32_t)blob_length(message->payload));
    PB_APPEND(&merger->arena, &merger->merged, parts, part);
}

static struct blob *join_payloads(struct frame *const *frames)
{
    size_t size = 0;
    FOR_EACH (frame, frames)
        size += blob_length((*frame)->message.payload);
    struct blob *joined = blob_create(size);
    char *end = joined->data;
    FOR_EACH (frame, frames)
        if ((*frame)->message.payload)
            end = mempcpy(end, (*frame)->message.payload->data, (*frame)->message.payload->length);
    return joined;
}

void merged_send(struct link *link, struct frame *const *frames)
{
    struct merger merger = {.merged = MERGED__INIT};
    FOR_EACH (frame, frames)
        add_part(&merger, *frame);
    struct blob *payload = join_payloads(frames);
    link_send(link, &(struct message){.body = &merger.merged, .payload = payload});
    blob_release(payload);
    hmfree(merger.by_envelope);
    hmfree(merger.by_hash);
    arena_clear(&merger.arena);
}

static struct frame *frame_of_part(const Part *part, struct frame *common,
                                   const struct blob *payloads, size_t offset)
{
    struct message message = common->message;
    message.from.daemon = part->daemon;
    message.sequence = part->sequence;
    message.ack = part->ack;
    if (part->payload_length)
        message.payload = blob_copy(payloads->data + offset, part->payload_length);
    struct frame *frame = frame_share(common, message);
    blob_release(message.payload);
    return frame;
}

bool merged_split(const struct frame *merged, frame_handler *take, void *context)
{
    const Merged *all = merged->envelope->merged;
    const struct blob *payloads = merged->message.payload;
    struct frame **common = NULL;
    for (size_t i = 0; i < all->n_envelopes; i++)
        arrput(common, frame_unpack_envelope(all->envelopes[i].data, all->envelopes[i].len, NULL));
    size_t taken = 0;
    for (size_t offset = 0; taken < all->n_parts; offset += all->parts[taken++]->payload_length) {
        const Part *part = all->parts[taken];
        if (part->envelope >= arrlenu(common) || !common[part->envelope] ||
            part->payload_length > blob_length(payloads) - offset)
            break;
        struct frame *frame = frame_of_part(part, common[part->envelope], payloads, offset);
        take(context, frame);
        frame_release(frame);
    }
    FOR_EACH (frame, common)
        frame_release(*frame);
    arrfree(common);
    return taken == all->n_parts;
}
