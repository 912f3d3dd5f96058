/* Takes a message to its endpoint: a port of this daemon, or another daemon by way of the head's
 * (root.h, branch.h). Messages between two endpoints stay in order.
 *
 * A daemon tracks the requests that it gives to another process of its host, and the head's daemon
 * also those for other daemons, until the reply comes back. If the process or daemon is lost first,
 * or there is no such endpoint, the router replies with an error. */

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

/* A daemon calls one of these before it has a link to another. The result lasts. `absent` is
 * as in root.h. */
struct root *router_open_root(void (*absent)(void *context, uint32_t daemon));
struct branch *router_open_branch(bool may_rejoin);

/* Passes on a frame that came from the process behind a port of this daemon. */
void router_forward_from(uint32_t port, struct frame *frame);

struct address my_port(uint32_t port);
