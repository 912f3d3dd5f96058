/* Requests and replies, for every part of every program of brood.
 *
 * An endpoint sends messages to the addresses of other endpoints. A request is a message with a
 * tag, and gets exactly one reply with that tag from each endpoint that it went to. If it cannot
 * get there, because it is too large, or its endpoint or that one's daemon is gone before it has
 * replied, the reply is an error. The sender's own link is covered by endpoint_fail_all(), all
 * others by tree/router.h. */
#pragma once

#include "link/link.h"

typedef void frame_handler(void *context, struct frame *frame);

/* How an endpoint's messages leave. Neither function may call a handler. */
struct transport {
    void (*send)(void *context, const struct message *message);
    /* To `message->to.port` on each daemon. Only the head needs it. */
    void (*multicast)(void *context, const struct message *message, const uint32_t *daemons,
                      size_t count);
    /* Sends what comes for a port over a helper's link, or with NULL stops that. Only a node needs
     * it. */
    void (*attach)(uint32_t port, struct link *link);
    void *context;
};

struct endpoint;

/* `handler` gets all that arrives except replies. */
struct endpoint *endpoint_create(struct address address, struct transport transport,
                                 frame_handler *handler, void *context);
/* Open requests get no reply. Accepts NULL. */
void endpoint_destroy(struct endpoint *endpoint);
/* For its transport: hands it a frame that has arrived. */
void endpoint_deliver(struct endpoint *endpoint, struct frame *frame);

/* Whether an endpoint would send that. `body` may be NULL. */
bool message_fits(const void *body, size_t payload_length, struct error *error);
/* These return false, and send nothing, if the message is too large. `payload` may be NULL. */
bool endpoint_send(struct endpoint *endpoint, struct address to, const void *body,
                   struct blob *payload);
bool endpoint_multicast(struct endpoint *endpoint, uint32_t port, const uint32_t *daemons,
                        size_t count, const void *body, struct blob *payload);

struct request {
    const void *body;
    struct blob *payload;
    frame_handler *on_reply; /* never called from inside a function that sends */
    void *context;
};

/* These return the tag. */
uint64_t endpoint_request(struct endpoint *endpoint, struct address to, struct request request);
uint64_t endpoint_request_each(struct endpoint *endpoint, uint32_t port, const uint32_t *daemons,
                               size_t count, struct request request);
/* No more replies are wanted. Accepts 0, and the tag of a request that is over. */
void endpoint_cancel(struct endpoint *endpoint, uint64_t tag);
void endpoint_cancel_all(struct endpoint *endpoint);
/* For an endpoint whose own link has died: each open request gets the error now. */
void endpoint_fail_all(struct endpoint *endpoint, const struct error *error);

/* These reply to a frame that the endpoint has received, unless it has no tag. */
void reply_with_payload(struct endpoint *endpoint, const struct frame *request, const void *body,
                        struct blob *payload);
void reply_with(struct endpoint *endpoint, const struct frame *request, const void *body);
void reply_ok(struct endpoint *endpoint, const struct frame *request);
void reply_error(struct endpoint *endpoint, const struct frame *request, const struct error *error);
void reply_errorf(struct endpoint *endpoint, const struct frame *request, int status,
                  const char *format, ...) PRINTF(4, 5);

bool message_is_reply(const struct message *message);
