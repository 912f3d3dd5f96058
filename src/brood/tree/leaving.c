/* How a daemon leaves the tree. tree.h has the protocol. */
#include "base/containers.h"
#include "tree/neighbour.h"
#include "tree/self.h"
#include "tree/tree.h"

static struct {
    const struct tree_handlers *handlers;
    struct neighbour *not_awaited; /* gets no Shutdown: its sender, or else the parent */
    bool stops_dvm;                /* a Shutdown has come, rather than a signal */
    bool cut_off;                  /* it has no way to the head */
    char *loss;
    unsigned holds;
    bool begun, done;
    void (*on_parent_closed)(void);
} leaving;

void leaving_init(const struct tree_handlers *handlers)
{
    leaving.handlers = handlers;
}

bool tree_is_leaving(void)
{
    return leaving.begun;
}

bool leaving_is_due(void)
{
    return leaving.begun || leaving.stops_dvm;
}

const char *tree_loss(void)
{
    return leaving.loss ? leaving.loss : "";
}

static void check_left(void)
{
    if (!leaving.begun || leaving.done || leaving.holds ||
        arrlen(neighbours_all()) != (leaving.not_awaited != NULL))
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
    if (leaving.on_parent_closed && !neighbour_parent())
        leaving.on_parent_closed();
}

static void must_leave(const char *loss)
{
    if (!leaving.loss && *loss)
        leaving.loss = xstrdup(loss);
    leaving.handlers->must_leave();
}

void leaving_take_shutdown(struct neighbour *sender, const Shutdown *shutdown)
{
    if (sender && leaving.begun) {
        /* Both sides have sent Shutdown, and each would wait for the other to leave. */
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
        neighbour_send(neighbour, PB(close_link));
    else
        neighbour_lose(neighbour, NULL);
}

void tree_leave(void)
{
    tree_hold();
    leaving.begun = true;
    /* A daemon that leaves without a Shutdown is one lost host, and the DVM goes on. */
    if (self.daemon != HEAD_DAEMON && !leaving.stops_dvm && !leaving.cut_off) {
        leaving.not_awaited = neighbour_parent();
        leaving.loss = xprintf("the daemon on %s was ended", self.host);
    }
    for (ptrdiff_t i = arrlen(neighbours_all()) - 1; i >= 0; i--)
        if (neighbours_all()[i] != leaving.not_awaited)
            leave_neighbour(neighbours_all()[i]);
    tree_release();
}

void tree_close_link(void (*done)(void))
{
    if (neighbour_parent() && !leaving.stops_dvm) {
        leaving.on_parent_closed = done;
        neighbour_close_parent();
    } else {
        done();
    }
}
