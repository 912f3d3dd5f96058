/* Makes a daemon that joins a DVM: over its own stdin and stdout, or under srun by calling back. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/daemon.h"
#include "daemon/serve.h"
#include "formats/host_name.h"
#include "link/reader.h"
#include "process/child.h"
#include "process/keeper.h"
#include "tree/direct.h"
#include "tree/self.h"
#include "tree/tree.h"

static const Welcome *welcome;

/* Slurm numbers tasks in its own order of hosts, not in ours. */
static bool find_in_roster(struct error *error)
{
    const char *name = getenv("SLURMD_NODENAME");
    for (size_t i = 0; name && i < welcome->n_roster; i++) {
        if (host_names_match(welcome->roster[i]->host, name)) {
            self.daemon = welcome->roster[i]->daemon;
            self.host = welcome->roster[i]->host;
            return true;
        }
    }
    return FAIL(error, STATUS_RUNTIME, "srun started a daemon on %s, which was not asked for",
                name ? name : "a host without a name");
}

/* No file is made before this: srun kills the daemons that the head has given up. */
static void on_dialled(struct stream *stream)
{
    struct error error;
    if (!stream && direct_failure())
        error_set(&error, STATUS_RUNTIME, "on %s, %s", self.host, direct_failure());
    else if (!stream)
        error_set(&error, STATUS_RUNTIME, "%s cannot connect to port %u of %s", self.host,
                  welcome->parent->port, welcome->parent_host);
    if (!stream || !serve_open(&error))
        serve_fail(&error);
    tree_join(stream, welcome->parent_host);
}

static int take_descriptor(int fd)
{
    int taken = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(null_fd(), fd);
    return taken;
}

static bool join(struct error *error)
{
    self.dvm = welcome->dvm;
    self.daemon = welcome->daemon;
    self.host = welcome->host;
    if (welcome->parent)
        return find_in_roster(error) && direct_dial(self.dvm->secret, welcome->parent,
                                                    self.dvm->start_timeout_ms, on_dialled, error);
    if (!serve_open(error))
        return false;
    int input = take_descriptor(STDIN_FILENO);
    tree_join(stream_from_fds(input, take_descriptor(STDOUT_FILENO)), welcome->parent_host);
    return true;
}

void daemon_join(void)
{
    static struct frame *first;
    struct error error;
    closefrom(STDERR_FILENO + 1);
    dprintf(STDOUT_FILENO, "\n" GREETING "%d\n", FRAME_VERSION);
    /* Before signals are blocked, so that any of them ends a wait that has no other end. */
    first = reader_await_first(STDIN_FILENO, ENVELOPE__BODY_WELCOME);
    if (!first || !first->envelope->welcome->dvm)
        die("`brood daemon` is started by brood, which sends it a welcome");
    welcome = first->envelope->welcome;
    pid_t daemon = keeper_fork();
    if (daemon)
        keeper_stand_by(daemon);
    serve_prepare();
    if (!join(&error))
        serve_fail(&error);
    serve_until_end();
}
