/* ssh, or any command that takes a host and then words for a shell there. */
#include <string.h>

#include "base/text.h"
#include "tree/agent.h"

/* What ssh_config says for logins, and would break a link. ssh keeps the first value that it gets,
 * so what the user gives with the remote shell stands. */
static char *const ssh_options[] = {
    "-T",
    /* A master would carry other people's sessions, and end them with the DVM. One that exists is
     * still used. */
    "-oControlMaster=no",
    /* An older ssh lacks the rest. This replaces the list in ssh_config, so it must cover that. */
    "-oIgnoreUnknown=*",
    "-oRemoteCommand=none",
    "-oSessionType=default",
    "-oStdinNull=no",
    "-oForkAfterAuthentication=no",
    NULL,
};

/* Also behind a prefix such as `sshpass` or `env`. */
static bool runs_ssh(struct words rsh)
{
    for (size_t i = 0; i < rsh.count; i++)
        if (text_equal(basename(rsh.items[i]), "ssh"))
            return true;
    return false;
}

static void plan_shell(struct arena *arena, const struct agent_request *request,
                       struct agent_plan *plan)
{
    const StartDaemon *host = request->hosts[0];
    agent_add_own(plan, request);
    plan->is_ssh = runs_ssh(request->own);
    if (plan->is_ssh)
        agent_add_all(plan, ssh_options);
    if (host->port) {
        agent_add(plan, "-p");
        agent_add(plan, arena_printf(arena, "%u", host->port));
    }
    agent_add(plan, host->host);
    agent_add_quoted(arena, plan, request->command);
}

const struct agent agent_shell = {.program = "ssh", .plan = plan_shell};
