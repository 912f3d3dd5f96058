/* The head's requests that make the tree grow. */
#include "base/containers.h"
#include "tree/neighbour.h"
#include "tree/self.h"
#include "tree/tree.h"

/* At the head: the daemons that others have started through the remote shell. */
static struct arena logins_arena;
static struct {
    uint32_t key;
    StartDaemon *value;
} * logins;

/* Without a port, the child works all the same, but is lost with its parent. */
static void pass_to_parent(StartDaemon start)
{
    StartDaemon *login = PB_IN(&logins_arena, start_daemon, .daemon = start.daemon, .runs = true,
                               .host = arena_strdup(&logins_arena, start.host), .port = start.port);
    hmput(logins, start.daemon, login);
    struct error ignored;
    start.head = (Listening *)tree_listen(&ignored);
    endpoint_send(tree_endpoint(), (struct address){start.parent, PORT_TREE}, &start, NULL);
}

void start_link_to(void *context, uint32_t daemon)
{
    const StartDaemon *login = hmget(logins, daemon);
    if (login && !tree_is_leaving() && !neighbour_find(daemon))
        tree_start_child(login);
}

static void listen_for_children(const struct frame *request)
{
    struct error error;
    const Listening *port = tree_listen(&error);
    if (port)
        reply_with(tree_endpoint(), request, port);
    else
        reply_error(tree_endpoint(), request, &error);
}

void start_take(const struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    Envelope__BodyCase kind = envelope->body_case;
    if (kind == ENVELOPE__BODY_START_DAEMON && envelope->start_daemon->parent == self.daemon)
        tree_start_child(envelope->start_daemon);
    else if (kind == ENVELOPE__BODY_START_DAEMON)
        pass_to_parent(*envelope->start_daemon);
    else if (kind == ENVELOPE__BODY_START_DAEMONS)
        tree_start_by_scheduler(envelope->start_daemons->scheduler,
                                envelope->start_daemons->daemons,
                                envelope->start_daemons->n_daemons);
    else if (kind == ENVELOPE__BODY_LISTEN)
        listen_for_children(frame);
}
