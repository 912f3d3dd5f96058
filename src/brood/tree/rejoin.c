/* A daemon that has lost its parent becomes a child of the head, with all that are below it:
 *
 *     daemon    connects to the port that its StartDaemon has named; both prove the DVM's secret
 *     daemon    Rejoin
 *     head      Rejoin, or closes the connection if it has given that daemon up (root.h)
 *     daemon    Resume, to the head and down its branch */
#include "tree/direct.h"
#include "tree/neighbour.h"
#include "tree/root.h"
#include "tree/router.h"
#include "tree/self.h"

#include <unistd.h>

static struct {
    void (*done)(struct link *link); /* NULL once it has been called */
    struct link *link;
    struct loop_event *deadline;
} call;

static void finish(struct link *link)
{
    void (*done)(struct link *) = call.done;
    call.done = NULL;
    loop_event_enable(call.deadline, false);
    if (done)
        done(link);
}

static void fail(void *context)
{
    link_destroy(call.link);
    call.link = NULL;
    finish(NULL);
}

static void on_frame(void *context, struct frame *frame)
{
    if (frame->envelope->body_case == ENVELOPE__BODY_REJOIN)
        finish(call.link);
}

static void on_closed(void *context, const char *reason)
{
    fail(NULL);
}

static void on_connected(struct stream *stream)
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    call.link = stream ? link_create(stream, &handlers, NULL) : NULL;
    if (call.link && call.done)
        link_send(call.link, &(struct message){my_port(PORT_TREE), HEAD,
                                               .body = PB(rejoin, .pid = (uint32_t)getpid())});
    else
        fail(NULL);
}

void rejoin_call(const Contact *head, void (*done)(struct link *link))
{
    uint32_t timeout_ms = root_call_timeout_ms(self.dvm);
    struct error ignored;
    call.done = done;
    call.deadline = loop_timer(fail, NULL);
    bool calls = direct_connect(self.dvm->secret, head, timeout_ms, on_connected, &ignored);
    loop_event_after(call.deadline, calls ? timeout_ms : 0);
    direct_keep_last_connection();
}
