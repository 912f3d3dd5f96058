/* Many daemons' messages as one Merged. What several of them say alike is in it once, and each
 * keeps its own sender, number and payload. So a receiver gets back just what was sent, and a
 * Merged that is lost is made good by its senders, as any message is (sequence.h). */
#pragma once

#include "link/endpoint.h"

/* `frames` is a growing array. */
void merged_send(struct link *link, struct frame *const *frames);
/* Gives `take` each message of a Merged in turn. It stops at a malformed one, and returns false. */
bool merged_split(const struct frame *merged, frame_handler *take, void *context);
