/* How a daemon leaves the tree. tree.h has the protocol. */
#include "base/containers.h"
#include "tree/neighbour.h"
#include "tree/self.h"
#include "tree/tree.h"

static struct {
    const struct tree_handlers *handlers;
    struct neighbour *not_awaited; /* the sender of the Shutdown */
    bool stops_dvm;                /* a Shutdown has come, rather than a signal */
    bool cut_off;                  /* it has no way to the head */
    char *loss;
    unsigned holds;
    bool begun, done;
    void (*on_head_told)(void);
} leaving;

void leaving_init(const struct tree_handlers *handlers)
{
    leaving.handlers = handlers;
}

bool tree_is_leaving(void)
{
    return leaving.begun;
}

bool leaving_stops_dvm(void)
{
    return leaving.stops_dvm;
}

const char *tree_loss(void)
{
    return leaving.loss ? leaving.loss : "";
}

static const struct neighbour *not_awaited(void)
{
    return leaving.stops_dvm ? leaving.not_awaited : neighbour_parent();
}

static void check_left(void)
{
    if (!leaving.begun || leaving.done || leaving.holds ||
        arrlen(neighbours_all()) != (not_awaited() != NULL))
        return;
    leaving.done = true;
    leaving.handlers->left();
}

void tree_hold(void)
{
    leaving.holds++;
}

void tree_release(void)
{
    leaving.holds--;
    check_left();
}

void leaving_forget(const struct neighbour *neighbour)
{
    if (leaving.not_awaited == neighbour)
        leaving.not_awaited = NULL;
    check_left();
}

/* It has replied, or never will. */
static void stop_waiting_for_head(void *context, struct frame *reply)
{
    if (leaving.on_head_told)
        leaving.on_head_told();
    leaving.on_head_told = NULL;
}

static void must_leave(const char *loss)
{
    if (!leaving.loss && *loss)
        leaving.loss = xstrdup(loss);
    leaving.handlers->must_leave();
    stop_waiting_for_head(NULL, NULL);
}

void leaving_take_shutdown(struct neighbour *sender, const Shutdown *shutdown)
{
    if (sender && leaving.begun) {
        /* Each would wait for the other to leave. */
        leaving.stops_dvm |= sender->is_parent;
        if (sender->is_parent)
            stop_waiting_for_head(NULL, NULL);
        neighbour_lose(sender, "");
        return;
    }
    if (sender)
        leaving.not_awaited = sender;
    leaving.stops_dvm = true;
    must_leave(shutdown->loss);
}

void leaving_cut_off(const char *loss)
{
    leaving.cut_off = true;
    must_leave(loss);
}

static void leave_neighbour(struct neighbour *neighbour)
{
    bool is_linked = neighbour->up && neighbour->link;
    if (is_linked && (leaving.stops_dvm || self.daemon == HEAD_DAEMON))
        neighbour_send(neighbour, PB(shutdown, .loss = (char *)tree_loss()));
    else if (is_linked && leaving.cut_off)
        neighbour_send(neighbour, PB(cut_off));
    else if (!is_linked || !neighbour->is_leaving)
        neighbour_lose(neighbour, NULL);
}

/* It is then one lost host, and the DVM goes on. */
static bool leaves_alone(void)
{
    return self.daemon != HEAD_DAEMON && !leaving.stops_dvm && !leaving.cut_off;
}

void tree_leave(void)
{
    tree_hold();
    leaving.begun = true;
    if (leaves_alone())
        leaving.loss = xprintf("the daemon on %s was ended", self.host);
    for (ptrdiff_t i = arrlen(neighbours_all()) - 1; i >= 0; i--)
        if (neighbours_all()[i] != not_awaited())
            leave_neighbour(neighbours_all()[i]);
    tree_release();
}

void tree_close_link(void (*done)(void))
{
    if (!leaves_alone()) {
        done();
        return;
    }
    leaving.on_head_told = done;
    endpoint_request(tree_endpoint(), (struct address){HEAD_DAEMON, PORT_TREE},
                     (struct request){PB(left), NULL, stop_waiting_for_head});
}
