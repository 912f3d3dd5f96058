#include "tree/router.h"

#include <stdio.h>

#include "base/containers.h"
#include "base/loop.h"
#include "tree/self.h"

struct self self;

static struct port {
    uint32_t key;
    port_handler *handler;
    struct link *link;
} * ports;

static struct {
    uint32_t key;
    struct link *value;
} * routes;

static struct link *parent;

/* Letters from one part of this daemon to another. */
static struct frame **inbox;
static struct trigger *inbox_filled;

void port_open(uint32_t port, port_handler *handler)
{
    hmputs(ports, ((struct port){.key = port, .handler = handler}));
}

void port_open_link(uint32_t port, struct link *link)
{
    hmputs(ports, ((struct port){.key = port, .link = link}));
}

uint32_t ports_unused(uint32_t count)
{
    static uint32_t next = FIRST_CLIENT_PORT;
    next += count;
    return next - count;
}

void port_finish(uint32_t port)
{
    const struct port *found = hmgetp_null(ports, port);
    if (found && found->link)
        link_finish(found->link);
}

void port_close(uint32_t port)
{
    (void)hmdel(ports, port);
    post(port, HEAD, PB(gone));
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
    return daemons;
}

static bool is_here(uint32_t daemon)
{
    return daemon == self.daemon || daemon == LOCAL_DAEMON;
}

/* Only letters from below may go up, or one for a lost daemon would travel to and fro. */
static struct link *link_towards(const struct letter *letter, uint32_t daemon)
{
    struct link *down = hmget(routes, daemon);
    bool from_below = is_here(letter->from.daemon) || hmget(routes, letter->from.daemon);
    return down ? down : from_below ? parent : NULL;
}

/* Sends the letter if its way is over a link. Otherwise returns the port that handles it, if any.
 */
static const struct port *send_over_link(const struct letter *letter)
{
    const struct port *port = NULL;
    struct link *link;
    if (is_here(letter->to.daemon)) {
        port = hmgetp_null(ports, letter->to.port);
        link = port ? port->link : NULL;
    } else {
        link = link_towards(letter, letter->to.daemon);
    }
    if (link)
        link_send(link, letter);
    return link ? NULL : port;
}

static void deliver(struct frame *frame)
{
    const struct port *port = send_over_link(&frame->letter);
    if (port)
        port->handler(frame);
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

void router_send(const struct letter *letter)
{
    if (!send_over_link(letter))
        return;
    if (!inbox_filled)
        inbox_filled = trigger_timer(empty_inbox, NULL);
    arrput(inbox, frame_from_letter(letter));
    trigger_soon(inbox_filled);
}

/* Sends one Multicast over each link that leads to some of the daemons. Returns whether this one is
 * among them. */
static bool spread(struct letter wrapper, const uint32_t *daemons, size_t count)
{
    struct {
        struct link *key;
        uint32_t *value;
    } *groups = NULL;
    bool includes_me = false;
    for (size_t i = 0; i < count; i++) {
        includes_me |= is_here(daemons[i]);
        struct link *link = hmget(routes, daemons[i]);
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

void router_multicast(const struct letter *letter, const uint32_t *daemons, size_t count)
{
    struct letter inner = *letter;
    inner.to.daemon = count == 1 ? daemons[0] : LOCAL_DAEMON;
    if (count == 1) {
        router_send(&inner);
        return;
    }
    struct blob *packed = frame_pack(&inner);
    if (spread((struct letter){.from = letter->from, .bulk = packed}, daemons, count))
        router_send(&inner);
    blob_release(packed);
}

static void forward_multicast(const struct frame *frame)
{
    const Multicast *multicast = frame->envelope->multicast;
    const struct blob *packed = frame->letter.bulk;
    if (!packed || !spread(frame->letter, multicast->daemons, multicast->n_daemons))
        return;
    struct frame *inner = frame_unpack(packed->data, packed->length);
    if (inner) {
        inner->letter.to.daemon = self.daemon;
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
    frame->letter.from = my_port(port);
    deliver(frame);
}

struct address my_port(uint32_t port)
{
    return (struct address){self.daemon, port};
}

void post(uint32_t from_port, struct address to, const void *body)
{
    router_send(&(struct letter){.from = my_port(from_port), .to = to, .body = body});
}

void answer(const struct frame *request, const void *body)
{
    const struct letter *asked = &request->letter;
    if (asked->tag)
        router_send(&(struct letter){
            .from = my_port(asked->to.port), .to = asked->from, .tag = asked->tag, .body = body});
}

void answer_ok(const struct frame *request)
{
    answer(request, PB(reply));
}

void answer_error(const struct frame *request, const struct error *error)
{
    answer(request, PB(reply, .status = (uint32_t)error->status, .text = (char *)error->text));
}

void refuse(const struct frame *request, int status, const char *format, ...)
{
    struct error error = {.status = status};
    va_list args;
    va_start(args, format);
    vsnprintf(error.text, sizeof error.text, format, args);
    va_end(args);
    answer_error(request, &error);
}
