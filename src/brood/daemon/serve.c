#include "daemon/serve.h"

#include <signal.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/work.h"
#include "daemon/clients.h"
#include "daemon/recorders.h"
#include "head/head.h"
#include "node/daemon_env.h"
#include "node/node.h"
#include "process/child.h"
#include "process/keeper.h"
#include "process/orphans.h"
#include "process/scratch.h"
#include "tree/direct.h"
#include "tree/router.h"
#include "tree/self.h"
#include "tree/tree.h"

enum {
    /* For a neighbour or a PMIx helper that does not answer. */
    LEAVING_TIMEOUT_MS = 3000
};

enum state {
    JOINING, /* it has made no file yet */
    SERVING,
    ENDING_JOBS,
    LEAVING, /* its ranks are killed; it waits for its neighbours and its PMIx helper */
    HELPER_LEAVING,
    TREE_LEAVING,
    SAYING_FAREWELL, /* its host is clean; its parent may not have all its output yet */
    WRITING,         /* its recorders finish their files */
    GONE,
};

enum daemon_event {
    OPENED,
    TERMINATED, /* TERM, as at a time limit, when the ranks may have work to save */
    FORCED,     /* the head must go, and nobody waits out a long grace time */
    DISMISSED,  /* another daemon must go; the head has seen to its jobs, or is out of reach */
    JOBS_ENDED,
    HELPER_LEFT,
    TREE_LEFT,
    FAREWELL_HEARD,
    FILES_WRITTEN,
    TIMED_OUT,
};

typedef void action(void);
static action quit, end_jobs, force_jobs, leave, clean_up, finish_files, hang_up;

static const struct rule {
    enum state state;
    enum daemon_event event;
    enum state next;
    action *act;
} rules[] = {
    // clang-format off
    {JOINING,         OPENED,         SERVING},
    {JOINING,         TERMINATED,     GONE,            quit},
    {JOINING,         FORCED,         GONE,            quit},
    {JOINING,         DISMISSED,      GONE,            quit},
    {SERVING,         TERMINATED,     ENDING_JOBS,     end_jobs},
    {SERVING,         FORCED,         ENDING_JOBS,     force_jobs},
    {SERVING,         DISMISSED,      LEAVING,         leave},
    {ENDING_JOBS,     JOBS_ENDED,     LEAVING,         leave},
    {ENDING_JOBS,     DISMISSED,      LEAVING,         leave},
    {LEAVING,         TREE_LEFT,      HELPER_LEAVING},
    {LEAVING,         HELPER_LEFT,    TREE_LEAVING},
    {LEAVING,         TIMED_OUT,      SAYING_FAREWELL, clean_up},
    {HELPER_LEAVING,  HELPER_LEFT,    SAYING_FAREWELL, clean_up},
    {HELPER_LEAVING,  TIMED_OUT,      SAYING_FAREWELL, clean_up},
    {TREE_LEAVING,    TREE_LEFT,      SAYING_FAREWELL, clean_up},
    {TREE_LEAVING,    TIMED_OUT,      SAYING_FAREWELL, clean_up},
    {SAYING_FAREWELL, FAREWELL_HEARD, WRITING,         finish_files},
    {SAYING_FAREWELL, TIMED_OUT,      WRITING,         finish_files},
    {WRITING,         FILES_WRITTEN,  GONE,            hang_up},
    // clang-format on
};

static struct {
    enum state state;
    enum daemon_event *events; /* those to be applied, oldest first */
    struct loop_event *events_due, *deadline;
    int pmi_fd;
    struct head *head; /* NULL for every daemon but the first */
    struct node *node;
} life;

static void apply(enum daemon_event event)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (rule->state != life.state || rule->event != event)
            continue;
        life.state = rule->next;
        if (rule->act)
            rule->act();
        return;
    }
}

static void apply_due(void *context)
{
    for (size_t i = 0; i < arrlenu(life.events); i++)
        apply(life.events[i]);
    arrfree(life.events);
}

/* Later, since the part that reports it may be in the middle of something. */
static void report(enum daemon_event event)
{
    arrput(life.events, event);
    loop_event_soon(life.events_due);
}

static void on_jobs_ended(void *context)
{
    report(JOBS_ENDED);
}

static void on_timeout(void *context)
{
    report(TIMED_OUT);
}

static void on_helper_left(void)
{
    report(HELPER_LEFT);
}

static void on_tree_left(void)
{
    report(TREE_LEFT);
}

static void on_farewell_heard(void)
{
    report(FAREWELL_HEARD);
}

static void on_files_written(void)
{
    report(FILES_WRITTEN);
}

void serve_leave(void)
{
    report(self.daemon == HEAD_DAEMON ? FORCED : DISMISSED);
}

static void on_signal(int signal)
{
    /* A scheduler sends these to every process of a job, and means the ranks. HUP also tells that
     * the keeper has died. */
    if ((signal == SIGINT || signal == SIGHUP) && self.keeper_in_job == getppid())
        return;
    if (signal != SIGCHLD)
        log_line("the daemon got signal %d", signal);
    if (signal == SIGCHLD)
        children_reap();
    else if (signal == SIGTERM)
        report(TERMINATED);
    else
        serve_leave();
    if (life.node)
        node_settle(life.node);
}

static void quit(void)
{
    _exit(0);
}

static void end_jobs(void)
{
    if (life.head)
        head_end_jobs(life.head, false, on_jobs_ended, NULL);
    else
        node_end_jobs(life.node, on_jobs_ended, NULL);
}

static void force_jobs(void)
{
    head_end_jobs(life.head, true, on_jobs_ended, NULL);
}

static void leave(void)
{
    loop_event_after(life.deadline, LEAVING_TIMEOUT_MS);
    clients_stop_listening();
    node_leave(life.node, on_helper_left);
    tree_leave();
}

static void clean_up(void)
{
    keeper_clean_up();
    loop_event_after(life.deadline, LEAVING_TIMEOUT_MS);
    tree_say_farewell(on_farewell_heard);
}

static void finish_files(void)
{
    recorders_leave(on_files_written);
}

/* Neighbours take the end of a link to mean that this host is clean, so the links end last. */
static _Noreturn void close_links_and_exit(int status)
{
    direct_close();
    orphans_end_session(getpid(), 0);
    _exit(status);
}

static void hang_up(void)
{
    clients_part(tree_loss());
    close_links_and_exit(0);
}

void serve_prepare(void)
{
    exec_prepare();
    life.pmi_fd = node_reserve_descriptor();
    self.open_files = open_files_raise();
    memory_keep_large_blocks();
    loop_init(LOOP_MANY_DESCRIPTORS);
    loop_catch_signals(daemon_signals, on_signal);
    life.events_due = loop_timer(apply_due, NULL);
    life.deadline = loop_timer(on_timeout, NULL);
    work_prepare();
}

bool serve_open(struct error *error)
{
    static const struct tree_handlers handlers = {serve_leave, on_tree_left};
    apply(OPENED);
    scratch_claim();
    daemon_env_init();
    tree_init(&handlers);
    recorders_open();
    life.node = node_create(&self, life.pmi_fd, router_transport, error);
    if (!life.node)
        return false;
    for (uint32_t port = PORT_NODE; port <= PORT_PMIX; port++)
        port_open_endpoint(port, node_endpoint(life.node, port));
    return clients_listen(error);
}

void serve_as_head(const DvmSpec *spec)
{
    life.head = head_create(spec, self.dvm, router_transport);
    port_open_endpoint(PORT_HEAD, head_endpoint(life.head));
}

bool serve_dvm_is_ready(void)
{
    return life.head && head_is_ready(life.head);
}

void serve_until_end(void)
{
    for (;;)
        loop_run();
}

void serve_fail(const struct error *error)
{
    if (!clients_part(error->text))
        say("%s", error->text);
    keeper_clean_up();
    close_links_and_exit(STATUS_RUNTIME);
}
