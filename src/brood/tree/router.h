/* Takes a message to its endpoint: a port of this daemon, or the next link towards another one.
 * Messages between two endpoints stay in order.
 *
 * The router tracks each request that it sends down a link, until the reply comes back. If the link
 * dies first, or there is no route to the endpoint, the router replies with an error. */

#pragma once

#include "link/endpoint.h"
#include "link/link.h"

/* For the endpoints of this process. */
extern const struct transport router_transport;
void port_open_endpoint(uint32_t port, struct endpoint *endpoint);
/* For an endpoint in another process. While the link lasts, it takes the place of one in this. */
void port_open_link(uint32_t port, struct link *link);
/* The first of `count` numbers that no port has had. */
uint32_t ports_unused(uint32_t count);
/* Also tells the head, with Gone. */
void port_close(uint32_t port);

/* Where messages for a daemon go. Those without a route go to the parent. NULL removes a route. */
void router_set_route(uint32_t daemon, struct link *link);
void router_set_parent(struct link *link);
/* Removes all routes over a link, and returns a growing array of their daemons. */
uint32_t *router_forget_link(const struct link *link);

/* Passes on a frame that came from another daemon. */
void router_forward(struct frame *frame);
/* Passes on a frame that came from the process behind a port of this daemon. */
void router_forward_from(uint32_t port, struct frame *frame);

struct address my_port(uint32_t port);
