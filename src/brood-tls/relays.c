#include "brood-tls/relays.h"

#include <sys/socket.h>

#include "base/containers.h"
#include "base/loop.h"
#include "link/link.h"

enum {
    /* For a peer to take what is left, once the daemon has closed its side. */
    TIMEOUT_MS = 30 * 1000,
    /* Well below any time-out of a link, and above the time that a frame usually takes. */
    PING_EVERY_MS = 50,
};

struct side {
    struct relay *relay;
    struct link *link; /* NULL once it has closed */
    struct side *opposite;
};

struct relay {
    struct side peer, daemon;
    int daemon_fd;
    uint64_t quiet_since_ms; /* 0 unless a frame of the peer's is on its way */
    struct loop_event *timeout;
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
    if (side == &side->relay->peer)
        side->relay->quiet_since_ms = 0;
    if (side->opposite->link)
        link_send(side->opposite->link, &frame->message);
}

/* The daemon gets only whole frames, and would take a long one on a slow network for silence. */
static void on_receiving(void *context)
{
    const struct side *peer = context;
    struct relay *relay = peer->relay;
    uint64_t now = clock_ms();
    if (relay->quiet_since_ms && now - relay->quiet_since_ms < PING_EVERY_MS)
        return;
    if (relay->quiet_since_ms && relay->daemon.link)
        link_send(relay->daemon.link, &(struct message){.body = PB(ping)});
    relay->quiet_since_ms = now;
}

static void on_closed(void *context, const char *reason)
{
    struct side *side = context;
    link_destroy(side->link);
    side->link = NULL;
    if (side->opposite->link) {
        link_finish(side->opposite->link);
        if (side == &side->relay->daemon)
            loop_event_after(side->relay->timeout, TIMEOUT_MS);
        return;
    }
    loop_event_destroy(side->relay->timeout);
    LIST_REMOVE(side->relay, among_all);
    free(side->relay);
    check_all_ended();
}

static void on_timeout(void *context)
{
    on_closed(context, NULL);
}

void relays_add(struct stream *peer, struct stream *daemon)
{
    static const struct link_handlers outer = {on_frame, on_closed, on_receiving};
    static const struct link_handlers inner = {on_frame, on_closed};
    struct relay *relay = NEW(struct relay);
    relay->daemon_fd = daemon->read_fd;
    relay->timeout = loop_timer(on_timeout, &relay->peer);
    relay->peer = (struct side){relay, link_create(peer, &outer, &relay->peer), &relay->daemon};
    relay->daemon = (struct side){relay, link_create(daemon, &inner, &relay->daemon), &relay->peer};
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
