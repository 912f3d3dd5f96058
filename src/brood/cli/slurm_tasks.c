#include "cli/slurm_tasks.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/environment.h"
#include "formats/gpu_amount.h"
#include "formats/gpu_list.h"
#include "formats/mapping.h"

/* Also reads the count of TYPE:COUNT. 0 if the variable has none. */
static uint32_t count_in(const char *variable, uint32_t most)
{
    const char *value = getenv(variable), *colon = value ? strrchr(value, ':') : NULL;
    uint32_t count;
    return value && !strchr(value, ',') && text_to_number(colon ? colon + 1 : value, most, &count)
               ? count
               : 0;
}

static bool binds_otherwise(const char *variable)
{
    const char *binding = getenv(variable);
    return binding && *binding && !strstr(binding, "per_task:");
}

static bool user_chooses_gpus(struct settings *settings)
{
    for (char *const *name = gpu_variables; *name; name++) {
        const char *value = environment_value(settings, *name), *inherited = getenv(*name);
        if (value && !(inherited && text_equal(value, inherited)))
            return true;
    }
    return settings->mapping.gpu_shares || settings->mapping.spawn_gpu_shares ||
           text_given(settings->dvm.srun_options) || binds_otherwise("SLURM_GPU_BIND") ||
           binds_otherwise("SLURM_TRES_BIND");
}

/* The DVM's slots if each of them is a task of the allocation, and otherwise 0. */
static uint64_t slots_that_are_tasks(const struct settings *settings, struct host_list allocated)
{
    uint64_t slots = 0, tasks = 0;
    if (settings->dvm.n_hosts != allocated.count)
        return 0;
    for (size_t i = 0; i < allocated.count; i++) {
        const HostSlots *host = settings->dvm.hosts[i], *given = allocated.hosts[i];
        if (!text_equal(host->name, given->name) || host->gpus || !host->slots ||
            host->slots > given->slots || settings->mapping.cpus_per_rank > given->cpus_per_slot)
            return 0;
        slots += host->slots;
        tasks += given->slots;
    }
    /* Where Slurm has not counted tasks, the slots come from CPUs. */
    return tasks == count_in("SLURM_NTASKS", MAX_RANKS) ? slots : 0;
}

static bool ranks_fit(const struct settings *settings, uint64_t slots)
{
    const Mapping *mapping = &settings->mapping;
    uint64_t ranks = 0;
    for (size_t i = 0; i < settings->n_groups; i++) {
        const struct group *group = &settings->groups[i];
        if (group->named.count || group->listed.count)
            return false;
        ranks += MAX(group->app.count, 1);
    }
    return ranks <= slots && !mapping->per_object && !mapping->nodes && !mapping->no_local &&
           !mapping_level_is_sequence(mapping->map_by) && !settings->job.host_order &&
           !settings->shared.named.count && !settings->shared.listed.count &&
           (!settings->multi_prog_file || settings->groups[0].app.count);
}

/* mpirun leaves all GPUs to each rank, and what is written for it may count on that. */
void slurm_tasks_take_gpus(struct settings *settings, const struct allocation *allocation)
{
    uint32_t gpus = count_in("SLURM_GPUS_PER_TASK", MAX_GPUS);
    const Scheduler *scheduler = settings->dvm.scheduler;
    if (!gpus || settings->place != RUN || !scheduler || scheduler->agent != AGENT__SRUN ||
        allocation->components || user_chooses_gpus(settings) ||
        !ranks_fit(settings, slots_that_are_tasks(settings, allocation->list)))
        return;
    settings->mapping.gpu_shares = (int32_t)(gpus * GPU_SHARES);
    /* A spawn may need more ranks than there are tasks. */
    settings->mapping.spawn_gpu_shares = UNHELD_GPUS;
}

void slurm_tasks_warn_of_copies(struct settings *settings)
{
    uint32_t tasks = count_in("SLURM_STEP_NUM_TASKS", UINT32_MAX);
    const char *task = getenv("SLURM_PROCID");
    if (settings->place & (RUN | MPIEXEC | BATCH) && tasks > 1 && task && text_equal(task, "0"))
        settings_note(settings,
                      "srun has started %u tasks, and each that calls brood runs the whole job; "
                      "call brood without srun",
                      tasks);
}
