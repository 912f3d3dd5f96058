/* The helper's link to its daemon, and through that to the head and to other helpers. */
#pragma once

#include "link/frame.h"

/* What the daemon said first. */
extern const PmixSetup *setup;

typedef void answer_handler(void *context, struct frame *answer);

/* Waits for `setup`, before there is an event loop. */
void uplink_read_setup(void);
/* `receive` is offered each frame, and returns false to have it treated as an answer. */
void uplink_start(bool (*receive)(struct frame *frame), void (*closed)(void));

/* Whether a frame has room for this. If not, the calls below drop it, refuse it or send a refusal
 * in its place, since it would end a link that all jobs share. `body` may be NULL. */
bool uplink_carries(const void *body, size_t bulk_length, struct error *error);
void uplink_tell(struct address to, const void *body, struct blob *bulk);
/* Returns the tag. */
uint64_t uplink_ask(struct address to, const void *body, struct blob *bulk, answer_handler *handler,
                    void *context);
/* The answer with this tag is no longer wanted. */
void uplink_abandon(uint64_t tag);
void uplink_answer(const struct frame *request, const void *body, struct blob *bulk);

/* The status of a Reply that reports a failure, or 0. */
uint32_t answer_failure(const struct frame *answer);
