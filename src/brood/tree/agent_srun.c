/* Slurm: one step with one task on each host, which has all that the job has there. */
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "formats/hostlist.h"
#include "tree/agent.h"

#define NO_COMPONENT UINT32_MAX

/* srun reads these as options that are meant for the user's own tasks. With them the step would
 * have only a part of each host, or not start, or have its streams changed. */
static bool is_for_other_steps(const char *entry)
{
    static const char *const prefixes[] = {
        "SLURM_BCAST",        "SLURM_CPUS_PER_", "SLURM_CPU_BIND",     "SLURM_DISTRIBUTION",
        "SLURM_EXACT",        "SLURM_EXCLUSIVE", "SLURM_GPUS",         "SLURM_GPU_BIND",
        "SLURM_GRES",         "SLURM_HINT",      "SLURM_HOSTFILE",     "SLURM_LABELIO",
        "SLURM_MEM_BIND",     "SLURM_MEM_PER_",  "SLURM_NTASKS_PER_",  "SLURM_STDERRMODE",
        "SLURM_STDOUTMODE",   "SLURM_STEP_GRES", "SLURM_THREADS_PER_", "SLURM_TRES_",
        "SLURM_UNBUFFEREDIO", "SRUN_CPUS_PER_",  "SRUN_ERROR",         "SRUN_OUTPUT",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(entry, prefixes[i]))
            return true;
    return false;
}

static char **step_environment(struct arena *arena)
{
    size_t count = text_count_words(environ);
    char **env = ARENA_ARRAY(arena, char *, count + 2), **next = env;
    /* From Slurm 23.02.5, such a step has all of the job and takes nothing from other steps. An
     * older srun would refuse the option, but ignores the variable. */
    *next++ = "SLURM_EXTERNAL_LAUNCHER=1";
    for (size_t i = 0; i < count; i++)
        if (!is_for_other_steps(environ[i]))
            *next++ = environ[i];
    return env;
}

static bool is_heterogeneous(void)
{
    return text_given(getenv("SLURM_HET_SIZE"));
}

/* Whether the job has asked for GPUs in a way that Slurm would apply to the step's tasks. */
static bool counts_gpus_by_task_or_job(struct arena *arena, uint32_t component)
{
    static const char *const names[] = {"SLURM_GPUS", "SLURM_GPUS_PER_TASK",
                                        "SLURM_GPUS_PER_SOCKET", "SLURM_NTASKS_PER_GPU"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value =
            getenv(is_heterogeneous() ? arena_printf(arena, "%s_HET_GROUP_%u", names[i], component)
                                      : names[i]);
        const char *colon = value ? strrchr(value, ':') : NULL;
        if (text_given(value) && !text_equal(colon ? colon + 1 : value, "0"))
            return true;
    }
    return false;
}

static void add_resources(struct arena *arena, struct agent_plan *plan, const char *const *names,
                          size_t count, uint32_t component)
{
    if (is_heterogeneous())
        agent_add(plan, arena_printf(arena, "--het-group=%u", component));
    agent_add(plan, arena_printf(arena, "--nodes=%zu", count));
    agent_add(plan, arena_printf(arena, "--ntasks=%zu", count));
    agent_add(plan, arena_printf(arena, "--nodelist=%s", hostlist_compress(arena, names, count)));
    /* For an older Slurm. It does not count a step's GPUs by socket, and so gives it all that the
     * job has on each host, however unevenly they are spread. */
    if (counts_gpus_by_task_or_job(arena, component))
        agent_add(plan, "--gpus-per-socket=1");
}

static void add_component(struct arena *arena, const struct agent_request *request,
                          struct agent_plan *plan, uint32_t component, const char *input)
{
    static char *const options[] = {
        "--ntasks-per-node=1",
        "--overlap", /* or the user's own srun would wait for the daemons to end */
        "--mpi=none",
        "--cpu-bind=none",
        "--kill-on-bad-exit=0",
        "--no-kill",
        "--wait=0",
        "--job-name=brood",
        "--chdir=/",
        NULL,
    };
    const char **names = ARENA_ARRAY(arena, const char *, request->host_count);
    size_t count = 0;
    for (size_t i = 0; i < request->host_count; i++)
        if (request->hosts[i]->allocated->component == component)
            names[count++] = request->hosts[i]->allocated->name;
    add_resources(arena, plan, names, count, component);
    agent_add_all(plan, options);
    agent_add(plan, input);
    for (size_t i = 1; i < request->own.count; i++)
        agent_add(plan, request->own.items[i]);
    agent_add_all(plan, request->command);
}

/* The components of a step would each read a part of one pipe, but can each open a file. */
static void put_input_in_file(struct agent_plan *plan)
{
    static char script[] = "file=$(mktemp 2>/dev/null || mktemp -p /tmp) || exit\n"
                           "exec 3>\"$file\" 4<\"$file\" && rm \"$file\" && cat >&3 || exit\n"
                           "exec \"$0\" \"$@\" <&4 3>&- 4<&-";
    agent_add_all(plan, (char *[]){"/bin/sh", "-c", script, NULL});
}

/* The lowest component of a host that is not below `least`, or NO_COMPONENT. */
static uint32_t next_component(const struct agent_request *request, uint32_t least)
{
    uint32_t next = NO_COMPONENT;
    for (size_t i = 0; i < request->host_count; i++)
        if (request->hosts[i]->allocated->component >= least)
            next = MIN(next, request->hosts[i]->allocated->component);
    return next;
}

/* All components share one step, since some networks connect only the tasks of a step. */
static void plan_step(struct arena *arena, const struct agent_request *request,
                      struct agent_plan *plan)
{
    uint32_t first = next_component(request, 0);
    bool several = next_component(request, first + 1) != NO_COMPONENT;
    if (several)
        put_input_in_file(plan);
    plan->name = request->own.items[0];
    for (uint32_t each = first; each != NO_COMPONENT; each = next_component(request, each + 1)) {
        agent_add(plan, each == first ? request->own.items[0] : ":");
        add_component(arena, request, plan, each, several ? "--input=/dev/stdin" : "--input=all");
    }
    plan->env = step_environment(arena);
}

static void correct_variables(const StartDaemon *start)
{
    /* These would tell ranks of the daemons' step, where they should tell of the job. */
    static const char *const of_step[] = {
        "SLURM_JOB_NAME",      "SLURM_JOB_NODELIST",  "SLURM_JOB_NUM_NODES",
        "SLURM_NNODES",        "SLURM_NODELIST",      "SLURM_MEM_BIND",
        "SLURM_MEM_BIND_LIST", "SLURM_MEM_BIND_TYPE", "SLURM_MEM_BIND_VERBOSE",
    };
    for (size_t i = 0; i < COUNT_OF(of_step); i++)
        unsetenv(of_step[i]);
    /* Slurm counts the hosts of the step, which may be only some of the job's. */
    char *place = xprintf("%u", start->allocated->place);
    setenv("SLURM_NODEID", place, true);
    free(place);
}

const struct agent agent_srun = {
    .program = "srun",
    .scheduler = "Slurm",
    .names = "slurm srun",
    .takes_many_hosts = true,
    .needed_on_this_host = true,
    .plan = plan_step,
    .fix_environment = correct_variables,
};
