/* Accepts connections on the event loop. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct listener;

/* Returns a socket that listens on some port of 127.0.0.1, or -1. */
int listener_open_loopback(uint16_t *port);

/* Takes the listening socket, which must be non-blocking. Each new socket is so too. */
struct listener *listener_open(int fd, void (*accepted)(void *context, int fd), void *context);

/* While it is paused, connections wait in the backlog. */
void listener_pause(struct listener *listener, bool paused);
/* Accepts NULL. */
void listener_destroy(struct listener *listener);
