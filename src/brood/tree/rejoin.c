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

static struct {
    void (*done)(struct link *link); /* NULL unless a link is wanted */
    bool awaits_login;
    struct link **tried; /* an element is NULL once it has closed */
    size_t open;
    struct loop_event *deadline;
} call;

static void finish(struct link *chosen)
{
    void (*done)(struct link *) = call.done;
    call.done = NULL;
    loop_event_destroy(call.deadline);
    FOR_EACH (link, call.tried)
        if (*link != chosen)
            link_destroy(*link);
    arrfree(call.tried);
    done(chosen);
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

void rejoin_over(struct link *link)
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    if (!call.done) {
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
        rejoin_over(link_create(stream, NULL, NULL));
    else if (call.done && !call.awaits_login && !call.open)
        finish(NULL);
}

void rejoin_begin(const Contact *head, bool awaits_login, void (*done)(struct link *link))
{
    uint32_t timeout_ms = root_call_timeout_ms(self.dvm);
    struct error ignored;
    call.done = done;
    call.awaits_login = awaits_login;
    call.deadline = loop_timer(on_deadline, NULL);
    loop_event_after(call.deadline, awaits_login ? root_login_timeout_ms(self.dvm) : timeout_ms);
    direct_connect(self.dvm->secret, head, timeout_ms, on_connected, &ignored);
    direct_keep_last_connection();
}
