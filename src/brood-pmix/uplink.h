/* The helper's link to its daemon, and through that to the head and to other helpers. */
#pragma once

#include "link/endpoint.h"

/* The daemon's first message. */
extern const PmixSetup *setup;
/* Set by uplink_start(). */
extern struct endpoint *uplink;

/* Waits for `setup`, before there is an event loop. */
void uplink_read_setup(void);
void uplink_start(frame_handler *receive, void (*closed)(const char *reason));

/* As die(), but the daemon has seen the end of the link before any client loses its connection. */
_Noreturn void uplink_fail(const char *reason);

/* endpoint_request() on `uplink`. */
uint64_t uplink_request(struct address to, const void *body, struct blob *payload,
                        frame_handler *handler, void *context);

/* The status of a Reply that reports a failure, or 0. */
uint32_t reply_failure(const struct frame *reply);
