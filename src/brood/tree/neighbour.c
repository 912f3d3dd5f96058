#include "tree/neighbour.h"

#include <signal.h>
#include <unistd.h>

#include "base/containers.h"
#include "topology/shape.h"
#include "tree/direct.h"
#include "tree/router.h"
#include "tree/self.h"
#include "tree/tree.h"

enum {
    /* An inner daemon that cannot reach a child gives up early, to let the head try. */
    INNER_PART_OF_TIMEOUT = 3,
    AGENT_STDERR_MS = 500,
};

static struct {
    const struct tree_handlers *handlers;
    struct endpoint *endpoint;
    struct neighbour **all;
    struct neighbour *parent;
    const char *parent_host;
    struct neighbour *not_awaited; /* gets no Shutdown: its sender, or else the parent */
    bool stops_dvm;                /* a Shutdown has come, rather than a signal */
    char *loss;
    unsigned holds;
    bool leaving, left;
    void (*on_parent_closed)(void);
} tree;

struct neighbour **neighbours_all(void)
{
    return tree.all;
}

struct neighbour *neighbour_parent(void)
{
    return tree.parent;
}

bool tree_is_leaving(void)
{
    return tree.leaving;
}

static void check_left(void)
{
    if (!tree.leaving || tree.left || tree.holds || arrlen(tree.all) != (tree.not_awaited != NULL))
        return;
    tree.left = true;
    tree.handlers->left();
}

void tree_hold(void)
{
    tree.holds++;
}

void tree_release(void)
{
    tree.holds--;
    check_left();
}

static void remove_neighbour(struct neighbour *neighbour)
{
    for (ptrdiff_t i = 0; i < arrlen(tree.all); i++)
        if (tree.all[i] == neighbour)
            arrdelswap(tree.all, i);
    if (tree.parent == neighbour)
        tree.parent = NULL;
    if (tree.not_awaited == neighbour)
        tree.not_awaited = NULL;
    loop_event_destroy(neighbour->deadline);
    free(neighbour);
    check_left();
    if (tree.on_parent_closed && !tree.parent)
        tree.on_parent_closed();
}

/* Returns the daemons that were reached through it. */
static uint32_t *disconnect(struct neighbour *neighbour)
{
    uint32_t *below = neighbour->link ? router_forget_link(neighbour->link) : NULL;
    loop_event_destroy(neighbour->greeting_readable);
    neighbour->greeting_readable = NULL;
    arrfree(neighbour->greeting_line);
    link_destroy(neighbour->link);
    neighbour->link = NULL;
    return below;
}

static void report_lost(struct neighbour *child, const char *reason, const uint32_t *below)
{
    uint32_t *daemons = NULL;
    arrput(daemons, child->daemon);
    FOR_EACH (daemon, below)
        if (*daemon != child->daemon)
            arrput(daemons, *daemon);
    char *text = NULL;
    text_append(&text, "%s", reason);
    struct agent_process *agent = child->process ? child->process : child->scheduler_agent;
    if (agent)
        agent_process_describe(agent, &text);
    if (child->scheduler_agent && direct_failure())
        text_append(&text, "; on %s, %s", self.host, direct_failure());
    endpoint_send(tree.endpoint, HEAD,
                  PB(lost, .daemons = daemons, .n_daemons = arrlenu(daemons), .reason = text),
                  NULL);
    arrfree(daemons);
    arrfree(text);
}

void neighbour_lose(struct neighbour *neighbour, const char *reason)
{
    bool was_parent = neighbour->is_parent;
    uint32_t *below = disconnect(neighbour);
    if (!neighbour->lost && !was_parent && !tree.leaving)
        report_lost(neighbour, reason, below);
    if (was_parent && !tree.leaving)
        tree.loss = xprintf("%s lost host %s: %s", self.host, tree.parent_host, reason);
    arrfree(below);
    neighbour->lost = true;
    loop_event_enable(neighbour->deadline, false);
    if (neighbour->scheduler_agent && !neighbour->agent_is_shared)
        agent_process_stop(neighbour->scheduler_agent, SIGTERM);
    if (neighbour->process)
        agent_process_stop(neighbour->process, SIGTERM);
    else
        remove_neighbour(neighbour);
    if (was_parent)
        tree.handlers->must_leave();
}

static void on_stderr_awaited(void *context)
{
    struct neighbour *child = context;
    neighbour_lose(child, child->stage);
}

static const char *reason_for_end(const struct neighbour *neighbour)
{
    return neighbour->up ? "its daemon has gone" : neighbour->stage;
}

void neighbour_agent_ended(void *context)
{
    struct neighbour *neighbour = context;
    if (neighbour->link && link_has_moved(neighbour->link)) {
        /* A site may cut ssh sessions, and this one is no longer needed. */
        agent_process_destroy(neighbour->process);
        neighbour->process = NULL;
        return;
    }
    neighbour_lose(neighbour, reason_for_end(neighbour));
    agent_process_destroy(neighbour->process);
    remove_neighbour(neighbour);
}

static void on_closed(void *context, const char *reason)
{
    struct neighbour *neighbour = context;
    if (neighbour->up) {
        neighbour_lose(neighbour, reason_for_end(neighbour));
        return;
    }
    /* Its launch agent is about to exit, or to print an error that tells why. */
    uint32_t *none = disconnect(neighbour);
    arrfree(none);
    if (neighbour->process) {
        agent_process_stop(neighbour->process, 0);
        return;
    }
    loop_event_destroy(neighbour->deadline);
    neighbour->deadline = loop_timer(on_stderr_awaited, neighbour);
    loop_event_after(neighbour->deadline, AGENT_STDERR_MS);
}

void neighbour_send(struct neighbour *neighbour, const void *body)
{
    link_send(neighbour->link, &(struct message){.from = my_port(PORT_TREE), .body = body});
}

static void learn_routes(struct neighbour *child, const struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    if (envelope->body_case == ENVELOPE__BODY_HELLO) {
        router_set_route(frame->message.from.daemon, child->link);
        child->up = true;
        child->scheduler_agent = NULL;
        loop_event_enable(child->deadline, false);
    } else if (envelope->body_case == ENVELOPE__BODY_LOST) {
        for (size_t i = 0; i < envelope->lost->n_daemons; i++)
            router_set_route(envelope->lost->daemons[i], NULL);
    }
}

static void take_shutdown(const Shutdown *shutdown)
{
    tree.stops_dvm = true;
    if (!tree.loss && *shutdown->loss)
        tree.loss = xstrdup(shutdown->loss);
    tree.handlers->must_leave();
}

static void on_frame(void *context, struct frame *frame)
{
    struct neighbour *neighbour = context;
    switch (frame->envelope->body_case) {
    case ENVELOPE__BODY_PING:
        break;
    case ENVELOPE__BODY_SHUTDOWN:
        if (tree.leaving) {
            /* Both sides have sent Shutdown, and each would wait for the other to leave. */
            neighbour_lose(neighbour, "");
            break;
        }
        tree.not_awaited = neighbour;
        take_shutdown(frame->envelope->shutdown);
        break;
    case ENVELOPE__BODY_CLOSE_LINK:
        neighbour_lose(neighbour, reason_for_end(neighbour));
        break;
    case ENVELOPE__BODY_CONTACT:
        upgrade_connect(frame->envelope->contact);
        break;
    default:
        if (!neighbour->is_parent) {
            learn_routes(neighbour, frame);
            upgrade_consider(neighbour);
        }
        router_forward(frame);
    }
}

static const struct link_handlers link_handlers = {on_frame, on_closed};

static uint32_t start_timeout_ms(void)
{
    return self.dvm->start_timeout_ms / (self.daemon == HEAD_DAEMON ? 1 : INNER_PART_OF_TIMEOUT);
}

static void on_deadline(void *context)
{
    struct neighbour *child = context;
    char *reason = xprintf("after %g s, %s", start_timeout_ms() / 1000.0, child->stage);
    neighbour_lose(child, reason);
    free(reason);
}

static struct neighbour *add_neighbour(void)
{
    struct neighbour *neighbour = NEW(struct neighbour);
    neighbour->deadline = loop_timer(on_deadline, neighbour);
    arrput(tree.all, neighbour);
    heartbeat_start();
    return neighbour;
}

struct neighbour *neighbour_add_child(uint32_t daemon, const char *stage)
{
    struct neighbour *child = add_neighbour();
    child->daemon = daemon;
    child->stage = stage;
    loop_event_after(child->deadline, start_timeout_ms());
    return child;
}

struct neighbour *neighbour_find(uint32_t daemon)
{
    FOR_EACH (neighbour, tree.all)
        if ((*neighbour)->daemon == daemon && !(*neighbour)->is_parent && !(*neighbour)->lost)
            return *neighbour;
    return NULL;
}

void neighbour_adopt(struct neighbour *neighbour, struct link *link)
{
    neighbour->link = link;
    link_set_handlers(link, &link_handlers, neighbour);
}

void neighbour_welcome(struct neighbour *child, const StartDaemon *start, Agent agent)
{
    neighbour_send(child, PB(welcome, .dvm = (Dvm *)self.dvm, .you = (StartDaemon *)start,
                             .parent_host = (char *)self.host, .agent = agent));
    link_flush(child->link);
}

static void on_tree_frame(void *context, struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    bool may_start = !tree.leaving && address_equal(frame->message.from, HEAD);
    if (envelope->body_case == ENVELOPE__BODY_SHUTDOWN)
        take_shutdown(envelope->shutdown);
    else if (envelope->body_case == ENVELOPE__BODY_START_DAEMON && may_start)
        tree_start_child(envelope->start_daemon);
    else if (envelope->body_case == ENVELOPE__BODY_START_DAEMONS && may_start)
        tree_start_by_scheduler(envelope->start_daemons->scheduler,
                                envelope->start_daemons->daemons,
                                envelope->start_daemons->n_daemons);
}

void tree_init(const struct tree_handlers *handlers)
{
    tree.handlers = handlers;
    tree.endpoint = endpoint_create(my_port(PORT_TREE), router_transport, on_tree_frame, NULL);
    port_open_endpoint(PORT_TREE, tree.endpoint);
}

void tree_join(struct link *link, const char *parent_host)
{
    tree.parent_host = parent_host;
    tree.parent = add_neighbour();
    tree.parent->is_parent = tree.parent->up = true;
    neighbour_adopt(tree.parent, link);
    router_set_parent(tree.parent->link);
    endpoint_send(tree.endpoint, HEAD,
                  PB(hello, .shape = (Shape *)shape_of_this_host(), .pid = (uint32_t)getpid()),
                  NULL);
}

void tree_leave(void)
{
    tree_hold();
    tree.leaving = true;
    /* A daemon that leaves without a Shutdown is one lost host, and the DVM goes on. */
    if (tree.parent && !tree.stops_dvm) {
        tree.not_awaited = tree.parent;
        tree.loss = xprintf("the daemon on %s was ended", self.host);
    }
    for (ptrdiff_t i = arrlen(tree.all) - 1; i >= 0; i--) {
        struct neighbour *neighbour = tree.all[i];
        if (neighbour == tree.not_awaited)
            continue;
        if (neighbour->up && neighbour->link)
            neighbour_send(neighbour, PB(shutdown, .loss = (char *)tree_loss()));
        else
            neighbour_lose(neighbour, "");
    }
    tree_release();
}

void tree_close_link(void (*done)(void))
{
    if (tree.parent && !tree.stops_dvm) {
        tree.on_parent_closed = done;
        neighbour_send(tree.parent, PB(close_link));
    } else {
        done();
    }
}

const char *tree_loss(void)
{
    return tree.loss ? tree.loss : "";
}
