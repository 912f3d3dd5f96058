#include "daemon/serve.h"

#include <signal.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/work.h"
#include "daemon/clients.h"
#include "daemon/recorders.h"
#include "head/head.h"
#include "node/node.h"
#include "process/child.h"
#include "process/keeper.h"
#include "process/orphans.h"
#include "process/scratch.h"
#include "tree/direct.h"
#include "tree/self.h"
#include "tree/tree.h"

enum {
    /* For a neighbour or a PMIx helper that does not answer. */
    LEAVING_PATIENCE_MS = 3000
};

static bool is_open;

static struct {
    bool asked;
    unsigned awaited;
    struct trigger *deadline;
} leaving;

static void stop_loop(void *context)
{
    loop_stop();
}

static void on_part_left(void)
{
    if (!--leaving.awaited)
        trigger_soon(leaving.deadline);
}

static void leave(void)
{
    leaving.awaited = 2;
    leaving.deadline = trigger_timer(stop_loop, NULL);
    trigger_after(leaving.deadline, LEAVING_PATIENCE_MS);
    clients_close_door();
    node_leave(on_part_left);
    tree_leave();
}

static void begin_leaving(bool hastily)
{
    if (leaving.asked)
        return;
    if (!is_open)
        _exit(0);
    if (self.daemon != HEAD_DAEMON && !hastily) {
        node_wind_down(serve_leave);
        return;
    }
    leaving.asked = true;
    if (self.daemon == HEAD_DAEMON)
        head_wind_down(hastily, leave);
    else
        leave();
}

void serve_leave(void)
{
    begin_leaving(true);
}

static void on_signal(int signal)
{
    if (signal != SIGCHLD) {
        /* At its time limit a scheduler sends TERM to all, and the ranks may have work to save. */
        begin_leaving(signal != SIGTERM);
        return;
    }
    children_reap();
    node_settle();
}

void serve_prepare(void)
{
    node_reserve_descriptor();
    self.open_files = open_files_raise();
    memory_keep_large_blocks();
    loop_init(LOOP_MANY_DESCRIPTORS);
    loop_catch_signals(daemon_signals, on_signal);
    work_prepare();
}

bool serve_open(struct error *error)
{
    static const struct tree_handlers handlers = {serve_leave, on_part_left};
    is_open = true;
    scratch_claim();
    tree_init(&handlers);
    recorders_open();
    return node_init(error) && clients_open_door(error);
}

/* Neighbours take the end of a link to mean that this host is clean, so the links end last. */
static _Noreturn void hang_up_and_exit(int status)
{
    direct_close();
    orphans_end_session(getpid(), 0);
    _exit(status);
}

void serve_until_end(void)
{
    loop_run();
    keeper_clean_up();
    if (tree_say_farewell(loop_stop)) {
        trigger_after(leaving.deadline, LEAVING_PATIENCE_MS);
        loop_run();
    }
    trigger_enable(leaving.deadline, false);
    if (recorders_leave(loop_stop))
        loop_run();
    clients_part(tree_loss());
    hang_up_and_exit(0);
}

void serve_fail(const struct error *error)
{
    if (!clients_part(error->text))
        say("%s", error->text);
    keeper_clean_up();
    hang_up_and_exit(STATUS_RUNTIME);
}
