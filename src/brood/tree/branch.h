/* What a daemon other than the head does with messages between daemons; root.h is the other end.
 *
 * All that it sends or gets from a child goes up to the head's daemon, merged where others like it
 * are due (awaited.h). What comes from its parent is its own, or goes down by the routes that it
 * has learnt from each Hello. What has no way is dropped, and its sender sends it again
 * (sequence.h). */
#pragma once

#include "link/endpoint.h"

struct branch;

/* `may_rejoin`: it can outlive its parent, so its messages are numbered. `deliver` gets those for
 * this daemon. */
struct branch *branch_create(uint32_t daemon, bool may_rejoin, frame_handler *deliver,
                             void *context);
void branch_destroy(struct branch *branch);

void branch_set_parent(struct branch *branch, struct link *link);
/* After a change of parent: makes good what this daemon and those below it have lost. */
void branch_resume(struct branch *branch);
/* Returns a growing array of the daemons below that were reached over it. */
uint32_t *branch_forget_link(struct branch *branch, const struct link *link);

void branch_send(struct branch *branch, const struct message *message);
/* A frame from the parent or a child. */
void branch_take(struct branch *branch, struct link *link, struct frame *frame);
