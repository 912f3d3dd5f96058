/* Delivers each message between the head's daemon and one other exactly once and in order, though a
 * daemon between them may be lost with what it holds.
 *
 * Each end numbers what it sends from 1, and keeps it. Every message has an `ack`, the last number
 * that its sender has taken, which lets the other end drop its copies. A receiver takes only the
 * next number. Once the path is whole again, each end sends all that it still keeps. A message with
 * the number 0 is outside all this, but its `ack` counts. */
#pragma once

#include "link/link.h"

enum {
    /* An end that owes an ack first waits this long for a message that would carry it. */
    ACK_DELAY_MS = 100
};

/* One end. A zeroed struct is ready. */
struct sequence {
    uint64_t last_sent, last_taken;
    struct kept_message *kept; /* the last ones sent, from `first_kept` on */
    size_t first_kept;
    uint64_t unacknowledged; /* how much the other end keeps for want of an ack */
};

/* Keeps a message, as frame_pack_start() and its payload, and returns its number. Shares both. */
uint64_t sequence_keep(struct sequence *sequence, struct blob *start, struct blob *payload);
/* Keeps the message, and sets its number and its ack. */
void sequence_number(struct sequence *sequence, struct message *message);
/* The ack for a message that is about to be sent. */
uint64_t sequence_ack(struct sequence *sequence);
/* Notes a message that has arrived, and returns whether it is to be delivered. */
bool sequence_take(struct sequence *sequence, const struct message *message);
bool sequence_owes_ack(const struct sequence *sequence);
/* Sends all that is kept again. `peer` is the other end, for what was a multicast. */
void sequence_resend(struct sequence *sequence, uint32_t peer, struct link *link);
void sequence_clear(struct sequence *sequence);
