/* Takes a letter to its endpoint: a port of this daemon, or the next link towards another one.
 * Letters between two endpoints stay in order. One for an endpoint that is gone is dropped. */
#pragma once

#include "link/link.h"

typedef void port_handler(struct frame *frame);

/* A handler is never called from inside a function that sends. */
void port_open(uint32_t port, port_handler *handler);
/* For an endpoint in another process. */
void port_open_link(uint32_t port, struct link *link);
/* The first of `count` numbers that no port has had. */
uint32_t ports_unused(uint32_t count);
/* Has the link behind a port closed, once all that it was sent is written. */
void port_finish(uint32_t port);
/* Also tells the head, with Gone. */
void port_close(uint32_t port);

/* Where letters for a daemon go. Those without a route go to the parent. NULL removes a route. */
void router_set_route(uint32_t daemon, struct link *link);
void router_set_parent(struct link *link);
/* Removes all routes over a link, and returns a growing array of their daemons. */
uint32_t *router_forget_link(const struct link *link);

/* Passes on a frame that came from another daemon. */
void router_forward(struct frame *frame);
/* Passes on a frame that came from the process behind a port of this daemon. */
void router_forward_from(uint32_t port, struct frame *frame);

void router_send(const struct letter *letter);
/* From the head to `letter->to.port` on each daemon. */
void router_multicast(const struct letter *letter, const uint32_t *daemons, size_t count);

struct address my_port(uint32_t port);
/* Sends a letter that wants no answer and has no bulk. */
void post(uint32_t from_port, struct address to, const void *body);
/* These send nothing if the request has no tag. */
void answer(const struct frame *request, const void *body);
void answer_ok(const struct frame *request);
void answer_error(const struct frame *request, const struct error *error);
void refuse(const struct frame *request, int status, const char *format, ...) PRINTF(3, 4);
