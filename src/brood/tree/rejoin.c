/* A daemon that has lost its parent becomes a child of the head, with all that are below it:
 *
 *     daemon    connects to the port that its StartDaemon has named; both prove the DVM's secret
 *     daemon    Rejoin
 *     head      Rejoin, or closes the connection if it has given that daemon up (root.h)
 *     daemon    Resume, to the head and down its branch
 *
 * A site that uses ssh may block that port. So if no call comes, the head logs in to the host, and
 * its streams are joined to the daemon's control socket (daemon/relink.c). The exchange is the same
 * there, and the link that the head consents on is kept. */
#include <unistd.h>

#include "base/containers.h"
#include "tree/direct.h"
#include "tree/neighbour.h"
#include "tree/root.h"
#include "tree/router.h"
#include "tree/self.h"
#include "tree/tree.h"

enum {
    /* The head learns of the parent's end within 2 s, so its login is near, unless it has gone. */
    LOGIN_AFTER_FAILURE_MS = 5000
};

static struct {
    const Listening *head; /* NULL if that is the parent, or has no port */
    char *loss;            /* of the parent; NULL unless a link is wanted */
    enum parent_fate fate;
    bool awaits_login;
    struct link **tried; /* an element is NULL once it has closed */
    size_t open;
    struct loop_event *deadline;
} call;

static void finish(struct link *chosen)
{
    loop_event_destroy(call.deadline);
    FOR_EACH (link, call.tried)
        if (*link != chosen)
            link_destroy(*link);
    arrfree(call.tried);
    char *loss = xprintf("%s; nor could it join the head on %s", call.loss, call.head->host);
    if (leaving_stops_dvm())
        link_destroy(chosen);
    else if (chosen)
        neighbour_replace_parent(chosen, call.head->host);
    else
        leaving_cut_off(loss);
    free(loss);
    free(call.loss);
    call.loss = NULL;
    call.head = NULL;
}

static void on_deadline(void *context)
{
    finish(NULL);
}

static void on_frame(void *link, struct frame *frame)
{
    if (frame->envelope->body_case == ENVELOPE__BODY_REJOIN)
        finish(link);
}

static void on_closed(void *closed, const char *reason)
{
    FOR_EACH (link, call.tried)
        if (*link == closed)
            *link = NULL;
    link_destroy(closed);
    if (!--call.open)
        finish(NULL);
}

static void try_link(struct link *link)
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    if (!call.loss) {
        link_destroy(link);
        return;
    }
    arrput(call.tried, link);
    call.open++;
    link_set_handlers(link, &handlers, link);
    link_send(link, &(struct message){my_port(PORT_TREE), HEAD,
                                      .body = PB(rejoin, .pid = (uint32_t)getpid())});
}

static void on_connected(struct stream *stream)
{
    if (stream)
        try_link(link_create(stream, NULL, NULL));
    else if (call.loss && !call.awaits_login && !call.open)
        finish(NULL);
    else if (call.loss && call.fate == PARENT_CLOSED && !call.open)
        loop_event_after(call.deadline, MIN(LOGIN_AFTER_FAILURE_MS, self.dvm->link_timeout_ms));
}

void rejoin_prepare(const StartDaemon *start)
{
    call.head = start ? start->head : NULL;
    call.awaits_login = start && !start->allocated;
}

void rejoin_begin(const char *parent_host, const char *reason, enum parent_fate fate)
{
    char *loss = xprintf("%s lost host %s: %s", self.host, parent_host, reason);
    if (!call.head) {
        leaving_cut_off(loss);
        free(loss);
        return;
    }
    uint32_t timeout_ms = root_call_timeout_ms(self.dvm);
    struct error ignored;
    call.loss = loss;
    call.fate = fate;
    call.deadline = loop_timer(on_deadline, NULL);
    loop_event_after(call.deadline,
                     call.awaits_login ? root_login_timeout_ms(self.dvm) : timeout_ms);
    direct_connect(self.dvm->secret, call.head->contact, timeout_ms, on_connected, &ignored);
    direct_keep_last_connection();
}

void tree_take_login(struct link *link)
{
    if (neighbour_parent() && call.head)
        neighbour_lose(neighbour_parent(), "the head has given it up");
    try_link(link);
}
