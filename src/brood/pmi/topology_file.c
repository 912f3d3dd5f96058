#include "pmi/topology_file.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/install.h"
#include "base/work.h"
#include "pmi/client.h"
#include "process/child.h"
#include "process/orphans.h"
#include "process/scratch.h"

static void on_written(void *context, int wait_status)
{
    struct pmi_server *server = context;
    server->topology = TOPOLOGY_DONE;
    if (wait_status) {
        free(server->topology_path);
        server->topology_path = NULL;
    }
    for (ptrdiff_t i = 0; i < hmlen(server->jobs); i++) {
        const struct pmi_job *job = server->jobs[i].value;
        for (uint32_t local = 0; local < job->count; local++)
            if (job->clients[local].awaits_topology)
                pmi_send_topology(&job->clients[local]);
    }
}

static void on_started(void *context, const struct error *failure)
{
    if (failure)
        on_written(context, W_EXITCODE(failure->status, 0));
}

/* Without the folder there is no file, and each rank looks for itself. */
static void make_folder(void *context)
{
    struct error ignored;
    scratch_create(&ignored);
}

static void start_helper(void *context)
{
    struct pmi_server *server = context;
    server->topology_path = xprintf("%s/topology.xml", scratch_folder());
    char *argv[] = {install_helper("brood-topology"), server->topology_path, NULL};
    struct child_plan plan = {.argv = argv};
    orphans_mark(&plan, NO_JOB);
    child_plan_fd(&plan, null_fd(), STDERR_FILENO);
    child_spawn(&plan, (struct child_events){on_started, on_written}, server);
    free(argv[0]);
}

void pmi_send_topology(struct pmi_client *client)
{
    struct pmi_server *server = client->job->server;
    if (server->topology == TOPOLOGY_UNASKED) {
        server->topology = TOPOLOGY_BEING_MADE;
        work_start(make_folder, start_helper, server);
    }
    client->awaits_topology = server->topology == TOPOLOGY_BEING_MADE;
    if (!client->awaits_topology)
        pmi_reply_value(client, server->topology_path);
}
