#include "tls/relays.h"

#include <sys/socket.h>

#include "base/containers.h"
#include "base/loop.h"
#include "link/link.h"

enum {
    /* For a peer to take what is left, once the daemon has closed its side. */
    PATIENCE_MS = 30 * 1000
};

struct side {
    struct relay *relay;
    struct link *link; /* NULL once it has closed */
    struct side *opposite;
};

struct relay {
    struct side peer, daemon;
    int daemon_fd;
    struct trigger *patience;
    LIST_ENTRY(relay) among_all;
};

static LIST_HEAD(, relay) relays;
static void (*all_ended)(void);

static void check_all_ended(void)
{
    if (all_ended && LIST_EMPTY(&relays))
        all_ended();
}

static void on_frame(void *context, struct frame *frame)
{
    const struct side *side = context;
    if (side->opposite->link)
        link_send(side->opposite->link, &frame->letter);
}

static void on_closed(void *context, const char *reason)
{
    struct side *side = context;
    link_destroy(side->link);
    side->link = NULL;
    if (side->opposite->link) {
        link_finish(side->opposite->link);
        if (side == &side->relay->daemon)
            trigger_after(side->relay->patience, PATIENCE_MS);
        return;
    }
    trigger_destroy(side->relay->patience);
    LIST_REMOVE(side->relay, among_all);
    free(side->relay);
    check_all_ended();
}

static void lose_patience(void *context)
{
    on_closed(context, NULL);
}

void relays_add(struct stream *peer, struct stream *daemon)
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    struct relay *relay = NEW(struct relay);
    relay->daemon_fd = daemon->read_fd;
    relay->patience = trigger_timer(lose_patience, &relay->peer);
    relay->peer = (struct side){relay, link_create(peer, &handlers, &relay->peer), &relay->daemon};
    relay->daemon =
        (struct side){relay, link_create(daemon, &handlers, &relay->daemon), &relay->peer};
    LIST_INSERT_HEAD(&relays, relay, among_all);
}

void relays_end(void (*done)(void))
{
    all_ended = done;
    for (struct relay *relay = LIST_FIRST(&relays); relay; relay = LIST_NEXT(relay, among_all))
        if (relay->daemon.link)
            shutdown(relay->daemon_fd, SHUT_RD);
    check_all_ended();
}
