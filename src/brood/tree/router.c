#include "tree/router.h"

#include "base/containers.h"
#include "base/loop.h"
#include "tree/self.h"

struct self self;

static struct port {
    uint32_t key;
    struct endpoint *endpoint;
    struct link *link;
} * ports;

struct request_id {
    struct address from, to;
    uint64_t tag;
};

static struct {
    struct request_id key;
    const struct link *value;
} * open_requests;

static struct {
    uint32_t key;
    struct link *value;
} * routes;

static struct link *parent;

/* Messages from one part of this daemon to another. */
static struct frame **inbox;
static struct loop_event *inbox_filled;

static void router_send(const struct message *message);

void port_open_endpoint(uint32_t port, struct endpoint *endpoint)
{
    hmputs(ports, ((struct port){.key = port, .endpoint = endpoint}));
}

void port_open_link(uint32_t port, struct link *link)
{
    struct port both = {port, .endpoint = hmgets(ports, port).endpoint, .link = link};
    hmputs(ports, both);
}

uint32_t ports_unused(uint32_t count)
{
    static uint32_t next = FIRST_CLIENT_PORT;
    next += count;
    return next - count;
}

static bool is_here(uint32_t daemon)
{
    return daemon == self.daemon || daemon == LOCAL_DAEMON;
}

static void fail_request(struct request_id id)
{
    struct message reply = {
        id.to, id.from, id.tag,
        PB(reply, .status = STATUS_RUNTIME, .text = "the process that was asked has gone")};
    (void)hmdel(open_requests, id);
    /* Its sender may have no route any more, and link_towards() would then not let it go up. */
    if (parent && !is_here(id.from.daemon) && !hmget(routes, id.from.daemon))
        link_send(parent, &reply);
    else
        router_send(&reply);
}

static void fail_requests_on(const struct link *link)
{
    for (ptrdiff_t i = hmlen(open_requests) - 1; i >= 0; i--)
        if (open_requests[i].value == link)
            fail_request(open_requests[i].key);
}

void port_close(uint32_t port)
{
    struct port closed = hmgets(ports, port);
    (void)hmdel(ports, port);
    if (closed.endpoint)
        port_open_endpoint(port, closed.endpoint);
    fail_requests_on(closed.link);
    router_send(&(struct message){my_port(port), HEAD, .body = PB(gone)});
}

void router_set_route(uint32_t daemon, struct link *link)
{
    if (link)
        hmput(routes, daemon, link);
    else
        (void)hmdel(routes, daemon);
}

void router_set_parent(struct link *link)
{
    parent = link;
}

uint32_t *router_forget_link(const struct link *link)
{
    uint32_t *daemons = NULL;
    for (ptrdiff_t i = 0; i < hmlen(routes); i++)
        if (routes[i].value == link)
            arrput(daemons, routes[i].key);
    FOR_EACH (daemon, daemons)
        router_set_route(*daemon, NULL);
    if (link == parent)
        parent = NULL;
    fail_requests_on(link);
    return daemons;
}

/* Only messages from below may go up, or one for a lost daemon would travel to and fro. */
static struct link *link_towards(const struct message *message, uint32_t daemon)
{
    struct link *down = hmget(routes, daemon);
    bool from_below = is_here(message->from.daemon) || hmget(routes, message->from.daemon);
    return down ? down : from_below ? parent : NULL;
}

static struct address in_full(struct address address)
{
    return is_here(address.daemon) ? my_port(address.port) : address;
}

/* `link` is NULL if there is no way to `to`. The loss of the parent ends this daemon anyway. */
static void note_request(const struct message *request, struct address to, const struct link *link)
{
    struct request_id id = {in_full(request->from), in_full(to), request->tag};
    if (!link)
        fail_request(id);
    else if (link != parent)
        hmput(open_requests, id, link);
}

/* Sends the message if its route is a link. Otherwise returns the port that handles it, if any. */
static const struct port *send_over_link(const struct message *message)
{
    const struct port *port =
        is_here(message->to.daemon) ? hmgetp_null(ports, message->to.port) : NULL;
    struct link *link = port                          ? port->link
                        : is_here(message->to.daemon) ? NULL
                                                      : link_towards(message, message->to.daemon);
    if (message_is_reply(message))
        (void)hmdel(open_requests, ((struct request_id){in_full(message->to),
                                                        in_full(message->from), message->tag}));
    else if (message->tag && (link || !port))
        note_request(message, message->to, link);
    if (link)
        link_send(link, message);
    return link ? NULL : port;
}

static void deliver(struct frame *frame)
{
    const struct port *port = send_over_link(&frame->message);
    if (port)
        endpoint_deliver(port->endpoint, frame);
}

static void empty_inbox(void *context)
{
    struct frame **frames = inbox;
    inbox = NULL;
    FOR_EACH (frame, frames) {
        deliver(*frame);
        frame_release(*frame);
    }
    arrfree(frames);
}

static void router_send(const struct message *message)
{
    if (!send_over_link(message))
        return;
    if (!inbox_filled)
        inbox_filled = loop_timer(empty_inbox, NULL);
    arrput(inbox, frame_from_message(message));
    loop_event_soon(inbox_filled);
}

/* Sends one Multicast over each link that leads to some of the daemons. Returns whether this one is
 * among them. */
static bool send_multicast(struct message wrapper, const uint32_t *daemons, size_t count)
{
    struct {
        struct link *key;
        uint32_t *value;
    } *groups = NULL;
    bool includes_me = false;
    for (size_t i = 0; i < count; i++) {
        includes_me |= is_here(daemons[i]);
        struct link *link = hmget(routes, daemons[i]);
        if (wrapper.tag && !is_here(daemons[i]))
            note_request(&wrapper, (struct address){daemons[i], wrapper.to.port}, link);
        if (!link)
            continue;
        uint32_t *group = hmget(groups, link);
        arrput(group, daemons[i]);
        hmput(groups, link, group);
    }
    for (ptrdiff_t i = 0; i < hmlen(groups); i++) {
        uint32_t *group = groups[i].value;
        wrapper.body = PB(multicast, .daemons = group, .n_daemons = arrlenu(group));
        link_send(groups[i].key, &wrapper);
        arrfree(group);
    }
    hmfree(groups);
    return includes_me;
}

static void multicast(void *context, const struct message *message, const uint32_t *daemons,
                      size_t count)
{
    struct message inner = *message;
    inner.to.daemon = count == 1 ? daemons[0] : LOCAL_DAEMON;
    if (count == 1) {
        router_send(&inner);
        return;
    }
    struct blob *packed = frame_pack(&inner);
    if (send_multicast(
            (struct message){message->from, message->to, message->tag, .payload = packed}, daemons,
            count))
        router_send(&inner);
    blob_release(packed);
}

static void send_one(void *context, const struct message *message)
{
    router_send(message);
}

static void attach(uint32_t port, struct link *link)
{
    if (link)
        port_open_link(port, link);
    else
        port_close(port);
}

const struct transport router_transport = {send_one, multicast, attach};

static void forward_multicast(const struct frame *frame)
{
    const Multicast *wanted = frame->envelope->multicast;
    const struct blob *packed = frame->message.payload;
    if (!packed || !send_multicast(frame->message, wanted->daemons, wanted->n_daemons))
        return;
    struct frame *inner = frame_unpack(packed->data, packed->length);
    if (inner) {
        inner->message.to.daemon = self.daemon;
        deliver(inner);
    }
    frame_release(inner);
}

void router_forward(struct frame *frame)
{
    if (frame->envelope->body_case == ENVELOPE__BODY_MULTICAST)
        forward_multicast(frame);
    else
        deliver(frame);
}

void router_forward_from(uint32_t port, struct frame *frame)
{
    frame->message.from = my_port(port);
    deliver(frame);
}

struct address my_port(uint32_t port)
{
    return (struct address){self.daemon, port};
}
