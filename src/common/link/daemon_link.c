#include "link/daemon_link.h"

static void send_over_link(void *context, const struct message *message)
{
    const struct daemon_link *daemon = context;
    if (daemon->link)
        link_send(daemon->link, message);
}

static void on_frame(void *context, struct frame *frame)
{
    const struct daemon_link *daemon = context;
    endpoint_deliver(daemon->endpoint, frame);
}

static void on_closed(void *context, const char *reason)
{
    static const struct error lost = {STATUS_RUNTIME, "the daemon has gone"};
    struct daemon_link *daemon = context;
    link_destroy(daemon->link);
    daemon->link = NULL;
    daemon->closed(reason);
    endpoint_fail_all(daemon->endpoint, &lost);
}

void daemon_link_open(struct daemon_link *daemon, struct stream *stream, frame_handler *handler,
                      void (*closed)(const char *reason))
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    /* The daemon fills in the address. */
    daemon->endpoint = endpoint_create(
        (struct address){0}, (struct transport){send_over_link, .context = daemon}, handler, NULL);
    daemon->link = link_create(stream, &handlers, daemon);
    daemon->closed = closed;
}
