/* Makes a daemon that joins a DVM. It prints its greeting (tree/greeting.h) and reads a Welcome
 * from stdin. Its stdin and stdout then become the link to its parent, unless the Welcome holds an
 * Invitation to connect to the head (tree/start_scheduler.c). */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "daemon/daemon.h"
#include "daemon/serve.h"
#include "formats/host_name.h"
#include "formats/own_names.h"
#include "link/reader.h"
#include "process/child.h"
#include "process/keeper.h"
#include "tree/agent.h"
#include "tree/direct.h"
#include "tree/greeting.h"
#include "tree/self.h"
#include "tree/tree.h"

static const Welcome *first_welcome;
static struct link *head_link;

/* One srun starts many daemons, in its own order of hosts, and tells each where it is. */
static char *name_in_step(void)
{
    return getenv("SLURM_STEP_ID") ? getenv("SLURMD_NODENAME") : NULL;
}

/* No file is made before this: a scheduler kills the daemons that the head has given up. */
static void open_daemon(const Welcome *welcome)
{
    struct error error;
    const struct agent *agent = agent_of(welcome->agent);
    self.dvm = welcome->dvm;
    self.daemon = welcome->you->daemon;
    self.host = welcome->you->host;
    self.keeper_in_job = agent && agent->scheduler ? getppid() : 0;
    if (agent && agent->fix_environment)
        agent->fix_environment(welcome->you);
    if (!serve_open(&error))
        serve_fail(&error);
}

static void on_frame_of_head(void *context, struct frame *frame)
{
    static struct frame *kept;
    if (frame->envelope->body_case != ENVELOPE__BODY_WELCOME)
        return;
    const Welcome *welcome = frame->envelope->welcome;
    if (!welcome->dvm || !welcome->you) {
        greeting_print(name_in_step(), welcome->challenge);
        return;
    }
    kept = frame_hold(frame);
    open_daemon(kept->envelope->welcome);
    tree_join(head_link, welcome->parent_host);
}

static void on_rejected(void *context, const char *reason)
{
    struct error error;
    error_set(&error, STATUS_RUNTIME, "%s no longer waits for a daemon on %s",
              first_welcome->parent_host, self.host);
    serve_fail(&error);
}

static _Noreturn void fail_to_connect(void)
{
    struct error error;
    if (direct_failure())
        error_set(&error, STATUS_RUNTIME, "on %s, %s", self.host, direct_failure());
    else
        error_set(&error, STATUS_RUNTIME, "%s cannot connect to port %u of %s", self.host,
                  first_welcome->invitation->head->port, first_welcome->parent_host);
    serve_fail(&error);
}

static void on_connected(struct stream *stream)
{
    static const struct link_handlers handlers = {on_frame_of_head, on_rejected};
    if (!stream)
        fail_to_connect();
    head_link = link_create(stream, &handlers, NULL);
    link_send(head_link,
              &(struct message){.body = PB(hello, .host = name_in_step(),
                                           .password = first_welcome->invitation->password)});
}

static void connect_to_head(const Invitation *invitation)
{
    struct error error;
    self.host = name_in_step() ? name_in_step() : host_name_of_machine();
    if (!direct_connect_openly(invitation->head_key, invitation->head, invitation->timeout_ms,
                               on_connected, &error))
        serve_fail(&error);
}

static int take_descriptor(int fd)
{
    int taken = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(null_fd(), fd);
    return taken;
}

static void join_on_streams(const Welcome *welcome)
{
    open_daemon(welcome);
    int input = take_descriptor(STDIN_FILENO);
    struct stream *stream = stream_from_fds(input, take_descriptor(STDOUT_FILENO));
    tree_join(link_create(stream, NULL, NULL), welcome->parent_host);
}

static bool is_complete(const Welcome *welcome)
{
    return welcome->invitation ? welcome->invitation->head != NULL : welcome->dvm && welcome->you;
}

static const Welcome *greet_and_await_welcome(void)
{
    static struct frame *first;
    /* Slurm would hold a second write back for 40 ms, until TCP had acknowledged the first. So in a
     * step the greeting goes in one write with the challenge, if there is to be one. */
    if (!name_in_step())
        greeting_print(NULL, NULL);
    first = reader_await_first(STDIN_FILENO, ENVELOPE__BODY_WELCOME);
    const Welcome *welcome = first ? first->envelope->welcome : NULL;
    if (name_in_step() && !(welcome && welcome->invitation))
        greeting_print(name_in_step(), NULL);
    if (!welcome || !is_complete(welcome))
        die("`brood daemon` is started by the same build of brood, which sends it a welcome");
    return welcome;
}

void daemon_join(void)
{
    fd_close_range(STDERR_FILENO + 1, INT_MAX);
    /* Before signals are blocked, so that any of them ends a wait that has no other end. */
    first_welcome = greet_and_await_welcome();
    const Invitation *invitation = first_welcome->invitation;
    pid_t daemon = keeper_fork(invitation ? invitation->tmpdir : first_welcome->dvm->tmpdir);
    if (daemon)
        keeper_stand_by(daemon, NULL);
    serve_prepare();
    own_names_load();
    if (first_welcome->invitation)
        connect_to_head(first_welcome->invitation);
    else
        join_on_streams(first_welcome);
    serve_until_end();
}
