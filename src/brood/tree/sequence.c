#include "tree/sequence.h"

#include "base/containers.h"

enum {
    /* Less is left to the next message, so that an idle DVM sends no acks. */
    ACK_AFTER_BYTES = 16 << 10,
    BYTES_TO_KEEP_ONE = 128,
};

struct kept_message {
    struct blob *start, *payload;
};

static size_t kept_count(const struct sequence *sequence)
{
    return arrlenu(sequence->kept) - sequence->first_kept;
}

uint64_t sequence_keep(struct sequence *sequence, struct blob *start, struct blob *payload)
{
    struct kept_message kept = {blob_hold(start), blob_hold(payload)};
    arrput(sequence->kept, kept);
    return ++sequence->last_sent;
}

void sequence_number(struct sequence *sequence, struct message *message)
{
    struct blob *start = frame_pack_start(message);
    message->sequence = sequence_keep(sequence, start, message->payload);
    message->ack = sequence_ack(sequence);
    blob_release(start);
}

uint64_t sequence_ack(struct sequence *sequence)
{
    sequence->unacknowledged = 0;
    return sequence->last_taken;
}

static void drop_up_to(struct sequence *sequence, uint64_t ack)
{
    while (kept_count(sequence) && sequence->last_sent - kept_count(sequence) < ack) {
        struct kept_message oldest = sequence->kept[sequence->first_kept++];
        blob_release(oldest.start);
        blob_release(oldest.payload);
    }
    if (sequence->first_kept > arrlenu(sequence->kept) / 2) {
        arrdeln(sequence->kept, 0, sequence->first_kept);
        sequence->first_kept = 0;
    }
}

bool sequence_take(struct sequence *sequence, const struct message *message)
{
    drop_up_to(sequence, message->ack);
    if (!message->sequence)
        return true;
    sequence->unacknowledged += BYTES_TO_KEEP_ONE + blob_length(message->payload) +
                                protobuf_c_message_get_packed_size(message->body);
    if (message->sequence != sequence->last_taken + 1)
        return false;
    sequence->last_taken++;
    return true;
}

bool sequence_owes_ack(const struct sequence *sequence)
{
    return sequence->unacknowledged >= ACK_AFTER_BYTES;
}

void sequence_resend(struct sequence *sequence, uint32_t peer, struct link *link)
{
    uint64_t number = sequence->last_sent - kept_count(sequence);
    for (size_t i = sequence->first_kept; i < arrlenu(sequence->kept); i++) {
        const struct blob *start = sequence->kept[i].start;
        struct frame *frame =
            frame_unpack_envelope(start->data + FRAME_HEADER_SIZE,
                                  start->length - FRAME_HEADER_SIZE, sequence->kept[i].payload);
        if (frame->message.to.daemon == LOCAL_DAEMON)
            frame->message.to.daemon = peer;
        frame->message.sequence = ++number;
        frame->message.ack = sequence_ack(sequence);
        link_send(link, &frame->message);
        frame_release(frame);
    }
}

void sequence_clear(struct sequence *sequence)
{
    drop_up_to(sequence, UINT64_MAX);
    arrfree(sequence->kept);
}
