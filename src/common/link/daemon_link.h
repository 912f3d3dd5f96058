/* The endpoint of a command or helper, whose one link leads to its daemon. */
#pragma once

#include "link/endpoint.h"
#include "link/link.h"

struct daemon_link {
    struct endpoint *endpoint;
    struct link *link; /* NULL once it has closed */
    void (*closed)(const char *reason);
};

/* When the link dies, `closed` is called, and then the requests that are still open fail. */
void daemon_link_open(struct daemon_link *daemon, struct stream *stream, frame_handler *handler,
                      void (*closed)(const char *reason));
