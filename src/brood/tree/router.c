#include "tree/router.h"

#include "base/containers.h"
#include "base/loop.h"
#include "tree/branch.h"
#include "tree/root.h"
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

struct open_request {
    struct request_id key;
};

/* By what must reply: a port of this daemon, or another daemon with the port 0. */
static struct {
    struct address key;
    struct open_request *value;
} * open_requests;

static struct root *root;
static struct branch *branch;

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

static struct address in_full(struct address address)
{
    return is_here(address.daemon) ? my_port(address.port) : address;
}

static struct address replier_at(struct address address)
{
    return is_here(address.daemon) ? my_port(address.port) : (struct address){address.daemon, 0};
}

static void fail_request(struct request_id id)
{
    router_send(&(struct message){
        id.to, id.from, id.tag,
        PB(reply, .status = STATUS_RUNTIME, .text = "the process that was asked has gone")});
}

static void fail_requests_to(struct address replier)
{
    struct open_request *requests = hmget(open_requests, replier);
    (void)hmdel(open_requests, replier);
    for (ptrdiff_t i = 0; i < hmlen(requests); i++)
        fail_request(requests[i].key);
    hmfree(requests);
}

static void note_request(const struct message *request, struct address to, bool can_arrive)
{
    struct open_request open = {{in_full(request->from), in_full(to), request->tag}};
    if (!can_arrive) {
        fail_request(open.key);
        return;
    }
    struct open_request *requests = hmget(open_requests, replier_at(to));
    hmputs(requests, open);
    hmput(open_requests, replier_at(to), requests);
}

static void note_reply(const struct message *reply)
{
    struct request_id id = {in_full(reply->to), in_full(reply->from), reply->tag};
    struct open_request *requests = hmget(open_requests, replier_at(reply->from));
    if (requests)
        (void)hmdel(requests, id);
}

void port_close(uint32_t port)
{
    struct port closed = hmgets(ports, port);
    (void)hmdel(ports, port);
    if (closed.endpoint)
        port_open_endpoint(port, closed.endpoint);
    fail_requests_to(my_port(port));
    router_send(&(struct message){my_port(port), HEAD, .body = PB(gone)});
}

static void send_to_other_daemon(const struct message *message, bool is_request)
{
    if (root && is_request)
        note_request(message, message->to, root_reaches(root, message->to.daemon));
    if (root)
        root_send(root, message);
    else
        branch_send(branch, message);
}

/* Sends the message if its route is a link. Otherwise returns the port that handles it, if any. */
static const struct port *send_over_link(const struct message *message)
{
    bool is_request = message->tag && !message_is_reply(message);
    if (message->tag && !is_request)
        note_reply(message);
    if (!is_here(message->to.daemon)) {
        send_to_other_daemon(message, is_request);
        return NULL;
    }
    const struct port *port = hmgetp_null(ports, message->to.port);
    if (port && !port->link)
        return port;
    if (port)
        link_send(port->link, message);
    if (is_request)
        note_request(message, message->to, port);
    return NULL;
}

static void deliver(void *context, struct frame *frame)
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
        deliver(NULL, *frame);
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

static void multicast(void *context, const struct message *message, const uint32_t *daemons,
                      size_t count)
{
    struct message one = *message;
    one.to.daemon = count == 1 ? daemons[0] : self.daemon;
    bool includes_me = false;
    for (size_t i = 0; count > 1 && i < count; i++) {
        includes_me |= is_here(daemons[i]);
        if (message->tag && !is_here(daemons[i]))
            note_request(message, (struct address){daemons[i], message->to.port},
                         root_reaches(root, daemons[i]));
    }
    if (count > 1)
        root_multicast(root, message, daemons, count);
    if (count == 1 || includes_me)
        router_send(&one);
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

static void on_daemon_lost(void *context, uint32_t daemon, const char *reason)
{
    fail_requests_to((struct address){daemon, 0});
    router_send(&(struct message){my_port(PORT_TREE), HEAD,
                                  .body = PB(lost, .daemon = daemon, .reason = (char *)reason)});
}

struct root *router_open_root(void (*absent)(void *context, uint32_t daemon))
{
    return root = root_create(self.dvm, (struct root_handlers){deliver, on_daemon_lost, absent});
}

struct branch *router_open_branch(bool may_rejoin)
{
    return branch = branch_create(self.daemon, may_rejoin, deliver, NULL);
}

void router_forward_from(uint32_t port, struct frame *frame)
{
    frame->message.from = my_port(port);
    deliver(NULL, frame);
}

struct address my_port(uint32_t port)
{
    return (struct address){self.daemon, port};
}
