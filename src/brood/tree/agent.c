#include "tree/agent.h"

#include "base/containers.h"
#include "base/install.h"
#include "base/text.h"
#include "formats/host_name.h"

const struct agent *agent_of(Agent kind)
{
    static const struct agent *const agents[] = {
        [AGENT__REMOTE_SHELL] = &agent_shell, [AGENT__SAME_HOST] = &agent_same_host,
        [AGENT__SRUN] = &agent_srun,          [AGENT__QRSH] = &agent_qrsh,
        [AGENT__BLAUNCH] = &agent_blaunch,    [AGENT__PBS_TMRSH] = &agent_pbs_tmrsh,
    };
    return (size_t)kind < COUNT_OF(agents) ? agents[kind] : NULL;
}

static AllocatedHost *find_allocated(const Scheduler *scheduler, const char *host)
{
    static struct host_index index;
    if (!index.entries)
        for (size_t i = 0; i < scheduler->n_hosts; i++)
            host_index_add(&index, scheduler->hosts[i]->name, i);
    ptrdiff_t found = host_index_find(&index, host);
    if (!host_name_is_local(host))
        return found < 0 ? NULL : scheduler->hosts[found];
    for (size_t i = 0; i < scheduler->n_hosts; i++)
        if (host_name_is_this_machine(scheduler->hosts[i]->name))
            return scheduler->hosts[i];
    return NULL;
}

Agent agent_choose(const DvmSpec *dvm, const char *host, AllocatedHost **allocated)
{
    const Scheduler *scheduler = dvm->scheduler;
    bool here = dvm->simulated || host_name_is_this_machine(host);
    bool by_scheduler = scheduler && (!here || agent_of(scheduler->agent)->needed_on_this_host);
    *allocated = by_scheduler ? find_allocated(scheduler, host) : NULL;
    if (*allocated)
        return scheduler->agent;
    return here ? AGENT__SAME_HOST : AGENT__REMOTE_SHELL;
}

struct agent_process *agent_start(Agent kind, const struct agent_request *request, int *input,
                                  int *output, void (*ended)(void *context), void *context,
                                  struct error *error)
{
    const struct agent *agent = agent_of(kind);
    struct arena arena = {0};
    /* On SIGTERM a scheduler's agent has daemon and keeper killed at once, so that nobody would
     * clean up. Those daemons leave when their link ends. */
    struct agent_plan plan = {.dies_with_us = !agent->scheduler};
    bool copies = install_build_id() && kind != AGENT__SAME_HOST && !agent->streams_are_deferred;
    struct agent_request actual = *request;
    if (copies)
        actual.command = agent_copy_command(&arena, request->command);
    agent->plan(&arena, &actual, &plan);
    agent_add(&plan, NULL);
    struct agent_process *process =
        agent_process_start(&plan, input, output, ended, context, error);
    if (process && copies)
        agent_copy_on_request(process, kind, request);
    if (!process)
        error_prefix(error, "cannot run %s",
                     agent->scheduler ? agent->program : "the remote shell");
    arrfree(plan.argv);
    arena_clear(&arena);
    return process;
}

void agent_add(struct agent_plan *plan, const char *word)
{
    arrput(plan->argv, (char *)word);
}

void agent_add_all(struct agent_plan *plan, char *const *words)
{
    for (; *words; words++)
        agent_add(plan, *words);
}

void agent_add_own(struct agent_plan *plan, const struct agent_request *request)
{
    for (size_t i = 0; i < request->own.count; i++)
        agent_add(plan, request->own.items[i]);
}

void agent_add_quoted(struct arena *arena, struct agent_plan *plan, char *const *words)
{
    for (; *words; words++)
        agent_add(plan, text_shell_quote(arena, *words));
}
