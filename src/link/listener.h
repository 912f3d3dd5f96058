/* Accepts connections on the event loop. */
#pragma once

struct listener;

/* Takes the listening socket, which must be non-blocking. Each new socket is so too. */
struct listener *listener_create(int fd, void (*accepted)(int fd));
/* Accepts NULL. */
void listener_destroy(struct listener *listener);
