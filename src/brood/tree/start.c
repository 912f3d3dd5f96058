/* The head's requests that make the tree grow. */
#include "tree/neighbour.h"
#include "tree/self.h"
#include "tree/tree.h"

/* Without a port, the child works all the same, but is lost with its parent. */
static void pass_to_parent(StartDaemon start)
{
    struct error ignored;
    start.head = (Listening *)tree_listen(&ignored);
    endpoint_send(tree_endpoint(), (struct address){start.parent, PORT_TREE}, &start, NULL);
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
