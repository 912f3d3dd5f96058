#include "tree/neighbour.h"

#include <signal.h>
#include <unistd.h>

#include "base/containers.h"
#include "topology/shape.h"
#include "tree/branch.h"
#include "tree/direct.h"
#include "tree/root.h"
#include "tree/router.h"
#include "tree/self.h"
#include "tree/tree.h"

#define DAEMON_GONE "its daemon has gone"

enum {
    /* An inner daemon that cannot reach a child gives up early, to let the head try. */
    INNER_PART_OF_TIMEOUT = 3,
    AGENT_STDERR_MS = 500,
};

static struct {
    struct endpoint *endpoint;
    struct root *root;     /* for the head's daemon */
    struct branch *branch; /* for any other */
    struct neighbour **all;
    struct {
        uint32_t key;
        struct neighbour *value;
    } * children; /* those not lost */
    struct neighbour *parent;
    const char *parent_host;
} tree;

struct neighbour **neighbours_all(void)
{
    return tree.all;
}

struct neighbour *neighbour_parent(void)
{
    return tree.parent;
}

struct endpoint *tree_endpoint(void)
{
    return tree.endpoint;
}

static void remove_neighbour(struct neighbour *neighbour)
{
    arrlast(tree.all)->place = neighbour->place;
    arrdelswap(tree.all, neighbour->place);
    if (tree.parent == neighbour)
        tree.parent = NULL;
    loop_event_destroy(neighbour->deadline);
    leaving_forget(neighbour);
    free(neighbour);
}

/* Returns the daemons that were reached through it. */
static uint32_t *disconnect(struct neighbour *neighbour)
{
    uint32_t *below = NULL;
    if (tree.root)
        root_forget_link(tree.root, neighbour->daemon, neighbour->link);
    else if (neighbour->link)
        below = branch_forget_link(tree.branch, neighbour->link);
    loop_event_destroy(neighbour->greeting_readable);
    neighbour->greeting_readable = NULL;
    arrfree(neighbour->greeting_line);
    link_destroy(neighbour->link);
    neighbour->link = NULL;
    return below;
}

static void report_lost(struct neighbour *child, const char *reason, uint32_t *below)
{
    char *text = NULL;
    text_append(&text, "%s", reason);
    struct agent_process *agent = child->process ? child->process : child->scheduler_agent;
    if (agent)
        agent_process_describe(agent, &text);
    if (child->scheduler_agent && direct_failure())
        text_append(&text, "; on %s, %s", self.host, direct_failure());
    Lost *lost = PB(lost, .daemon = child->daemon, .reason = text, .below = below,
                    .n_below = arrlenu(below));
    if (tree.root)
        root_take_lost(tree.root, HEAD_DAEMON, lost);
    else
        endpoint_send(tree.endpoint, HEAD, lost, NULL);
    arrfree(text);
}

static void end_agent(struct neighbour *neighbour)
{
    if (neighbour->scheduler_agent && !neighbour->agent_is_shared)
        agent_process_stop(neighbour->scheduler_agent, SIGTERM);
    if (neighbour->process && neighbour->up && agent_process_let_go(neighbour->process))
        neighbour->process = NULL;
    if (neighbour->process)
        agent_process_stop(neighbour->process, SIGTERM);
}

/* With a NULL `reason`, the head is not told. */
static void give_up(struct neighbour *neighbour, const char *reason)
{
    bool was_child = !neighbour->lost && !neighbour->is_parent;
    uint32_t *below = disconnect(neighbour);
    neighbour->lost = true;
    if (was_child && neighbour_find(neighbour->daemon) == neighbour)
        (void)hmdel(tree.children, neighbour->daemon);
    if (was_child && reason && !tree_is_leaving()) {
        report_lost(neighbour, reason, below);
        start_children_waiting_for(neighbour->daemon);
    }
    arrfree(below);
    loop_event_enable(neighbour->deadline, false);
    end_agent(neighbour);
}

void neighbour_lose(struct neighbour *neighbour, const char *reason)
{
    bool was_parent = neighbour->is_parent;
    enum parent_fate fate =
        !neighbour->is_leaving && heartbeat_is_late(neighbour) ? PARENT_SILENT : PARENT_CLOSED;
    give_up(neighbour, reason);
    if (!neighbour->process)
        remove_neighbour(neighbour);
    if (was_parent && !leaving_stops_dvm())
        rejoin_begin(tree.parent_host, reason, fate);
}

static void on_stderr_awaited(void *context)
{
    struct neighbour *child = context;
    neighbour_lose(child, child->stage);
}

static const char *reason_for_end(const struct neighbour *neighbour)
{
    return neighbour->up ? DAEMON_GONE : neighbour->stage;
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
    give_up(neighbour, reason_for_end(neighbour));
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

static void note_hello(struct neighbour *child, uint32_t daemon)
{
    struct neighbour *started = neighbour_find(daemon);
    if (!started || started->up)
        return;
    started->scheduler_agent = NULL;
    started->up = started == child;
    loop_event_enable(started->deadline, false);
    /* It had called the head, and has joined another. */
    if (!started->up)
        neighbour_lose(started, NULL);
    start_children_waiting_for(daemon);
}

/* The first frame of a login that start_link_to() has begun. */
static void take_rejoin(struct neighbour *child, struct frame *frame)
{
    if (tree.root && !child->up && root_rejoin(tree.root, child->link, frame))
        note_hello(child, child->daemon);
    else
        neighbour_lose(child, NULL);
}

static void pass_on(struct neighbour *neighbour, struct frame *frame)
{
    if (!neighbour->is_parent)
        upgrade_consider(neighbour);
    if (tree.root)
        root_take(tree.root, neighbour->link, frame);
    else
        branch_take(tree.branch, neighbour->link, frame);
    if (frame->envelope->body_case == ENVELOPE__BODY_LEAVING)
        neighbour->is_leaving |= frame->message.from.daemon == neighbour->daemon;
    if (frame->envelope->body_case == ENVELOPE__BODY_HELLO)
        note_hello(neighbour, frame->message.from.daemon);
}

static void on_frame(void *context, struct frame *frame)
{
    struct neighbour *neighbour = context;
    switch (frame->envelope->body_case) {
    case ENVELOPE__BODY_PING:
        break;
    case ENVELOPE__BODY_SHUTDOWN:
        leaving_take_shutdown(neighbour, frame->envelope->shutdown);
        break;
    case ENVELOPE__BODY_CUT_OFF:
        neighbour->is_leaving = true;
        neighbour_lose(neighbour, reason_for_end(neighbour));
        break;
    case ENVELOPE__BODY_REJOIN:
        take_rejoin(neighbour, frame);
        break;
    case ENVELOPE__BODY_CONTACT:
        upgrade_connect(frame->envelope->contact);
        break;
    default:
        pass_on(neighbour, frame);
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
    neighbour->place = arrlenu(tree.all);
    arrput(tree.all, neighbour);
    heartbeat_start();
    return neighbour;
}

struct neighbour *neighbour_add_child(uint32_t daemon, const char *stage)
{
    struct neighbour *child = add_neighbour();
    child->daemon = daemon;
    child->stage = stage;
    hmput(tree.children, daemon, child);
    loop_event_after(child->deadline, start_timeout_ms());
    return child;
}

struct neighbour *neighbour_find(uint32_t daemon)
{
    return hmget(tree.children, daemon);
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

static bool take_newcomer(struct link *link, struct frame *first)
{
    Envelope__BodyCase kind = first->envelope->body_case;
    uint32_t daemon = first->message.from.daemon;
    bool is_new = kind == ENVELOPE__BODY_HELLO && first->envelope->hello->parent == self.daemon;
    bool rejoins = kind == ENVELOPE__BODY_REJOIN && tree.root;
    struct neighbour *known = neighbour_find(daemon);
    if (tree_is_leaving() || !(rejoins ? root_rejoin(tree.root, link, first) : is_new && !known))
        return false;
    if (known)
        neighbour_lose(known, NULL); /* a login, which is no longer needed */
    struct neighbour *child = neighbour_add_child(daemon, DAEMON_NOT_READY);
    neighbour_adopt(child, link);
    if (is_new)
        pass_on(child, first);
    else
        note_hello(child, daemon);
    return true;
}

const Listening *tree_listen(struct error *error)
{
    static Listening port = LISTENING__INIT;
    port.contact = (Contact *)upgrade_listen(take_newcomer, error);
    port.host = (char *)self.host;
    return port.contact ? &port : NULL;
}

static void take_left(const struct frame *request)
{
    reply_ok(tree.endpoint, request);
    root_lose(tree.root, request->message.from.daemon, DAEMON_GONE);
}

static void on_tree_frame(void *context, struct frame *frame)
{
    struct address from = frame->message.from;
    if (frame->envelope->body_case == ENVELOPE__BODY_SHUTDOWN)
        leaving_take_shutdown(NULL, frame->envelope->shutdown);
    else if (frame->envelope->body_case == ENVELOPE__BODY_LEFT && tree.root &&
             from.port == PORT_TREE)
        take_left(frame);
    else if (!tree_is_leaving() && from.daemon == HEAD_DAEMON && from.port <= PORT_HEAD)
        start_take(frame);
}

void tree_init(const struct tree_handlers *handlers)
{
    leaving_init(handlers);
    tree.endpoint = endpoint_create(my_port(PORT_TREE), router_transport, on_tree_frame, NULL);
    port_open_endpoint(PORT_TREE, tree.endpoint);
    if (self.daemon == HEAD_DAEMON)
        tree.root = router_open_root(start_link_to);
}

static void adopt_parent(struct link *link, const char *host)
{
    tree.parent_host = host;
    tree.parent = add_neighbour();
    tree.parent->is_parent = tree.parent->up = true;
    neighbour_adopt(tree.parent, link);
    branch_set_parent(tree.branch, link);
}

void tree_join(struct link *link, const char *parent_host, const StartDaemon *start)
{
    rejoin_prepare(start);
    tree.branch = router_open_branch(start && start->head);
    adopt_parent(link, parent_host);
    endpoint_send(tree.endpoint, HEAD,
                  PB(hello, .shape = (Shape *)shape_of_this_host(), .pid = (uint32_t)getpid(),
                     .parent = start ? start->parent : HEAD_DAEMON),
                  NULL);
}

void neighbour_replace_parent(struct link *link, const char *host)
{
    adopt_parent(link, host);
    branch_resume(tree.branch);
}
