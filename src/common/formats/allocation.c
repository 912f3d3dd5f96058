#include "formats/allocation.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/host_tally.h"
#include "formats/hostfile.h"

/* Slurm numbers its batch, interactive and extern steps from here. They keep the job's variables.
 */
static const uint32_t first_special_step = 0xfffffff0;

/* Reads one term of a list such as 4(x2),1. */
static bool read_slurm_term(char *term, uint32_t *count, uint32_t *repeat)
{
    const char *number = strsep(&term, "(");
    *repeat = 1;
    if (term) {
        const char *times = strsep(&term, ")");
        if (!term || *term || *times != 'x' || !text_to_number(times + 1, MAX_HOSTS, repeat))
            return false;
    }
    return text_to_number(number, MAX_RANKS, count);
}

/* Sets *counts to a variable's number for each host, or to NULL if it is unset or speaks of another
 * number of hosts. */
static bool read_slurm_counts(struct arena *arena, const char *variable, size_t hosts,
                              uint32_t **counts, struct error *error)
{
    const char *value = getenv(variable);
    char *rest = text_given(value) ? arena_strdup(arena, value) : NULL;
    uint32_t *found = ARENA_ARRAY(arena, uint32_t, hosts);
    size_t filled = 0;
    while (rest) {
        uint32_t count, repeat;
        if (!read_slurm_term(strsep(&rest, ","), &count, &repeat))
            return FAIL(error, STATUS_USAGE, "%s is '%.200s', not a list such as 4(x2),1", variable,
                        value);
        for (size_t i = filled; i < MIN(filled + repeat, hosts); i++)
            found[i] = count;
        filled += repeat;
    }
    *counts = filled == hosts ? found : NULL;
    return true;
}

static uint32_t number_from(const char *variable, uint32_t otherwise)
{
    const char *value = getenv(variable);
    uint32_t number;
    return value && text_to_number(value, UINT32_MAX, &number) ? number : otherwise;
}

/* Slots are the job's tasks. Inside a step those are known only from its CPUs, except in the
 * variables of a component, which have a `suffix` and which no step changes. */
static bool count_slurm_slots(struct arena *arena, const char *suffix, struct host_list *list,
                              struct error *error)
{
    uint32_t *tasks = NULL, *cpus;
    uint32_t asked = MAX(number_from(arena_printf(arena, "SLURM_CPUS_PER_TASK%s", suffix), 1), 1);
    bool of_step = !*suffix && number_from("SLURM_STEP_ID", UINT32_MAX) < first_special_step;
    if ((!of_step &&
         !read_slurm_counts(arena, arena_printf(arena, "SLURM_TASKS_PER_NODE%s", suffix),
                            list->count, &tasks, error)) ||
        !read_slurm_counts(arena, arena_printf(arena, "SLURM_JOB_CPUS_PER_NODE%s", suffix),
                           list->count, &cpus, error))
        return false;
    for (size_t i = 0; i < list->count; i++) {
        HostSlots *host = list->hosts[i];
        host->counted = false; /* whatever the list of names seemed to say */
        host->slots = tasks ? MAX(tasks[i], 1) : cpus ? MAX(cpus[i] / asked, 1) : 0;
        /* A task of a job with whole hosts has more CPUs than it asked for. */
        host->cpus_per_slot = MAX(asked, cpus ? cpus[i] / host->slots : 0);
    }
    return true;
}

static bool add_component(struct arena *arena, uint32_t number, struct allocation *allocation,
                          struct error *error)
{
    const char *suffix = arena_printf(arena, "_HET_GROUP_%u", number);
    const char *variable = arena_printf(arena, "SLURM_JOB_NODELIST%s", suffix);
    const char *names = getenv(variable);
    struct host_list own = {0};
    if (!text_given(names))
        return FAIL(error, STATUS_USAGE, "SLURM_HET_SIZE is set, but %s is not", variable);
    if (!hostlist_parse(arena, names, &own, error))
        return FAIL_IN(error, "%s", variable);
    size_t known = allocation->list.count;
    if (!count_slurm_slots(arena, suffix, &own, error) ||
        !hostlist_merge(arena, own.hosts, own.count, &allocation->list, error))
        return false;
    for (; known < allocation->list.count; known++) {
        allocation->components = pb_grow(arena, allocation->components, known, sizeof number);
        allocation->components[known] = number;
    }
    return true;
}

/* A line for each slot. */
static bool read_slot_file(struct arena *arena, const char *path, struct host_list *list,
                           struct error *error)
{
    return hostfile_read(arena, path, LONE_HOST_ONE_SLOT, list, error);
}

static bool add_pair(struct host_tally *tally, const char *name, const char *slots,
                     struct error *error)
{
    HostSlots *mention = PB(host_slots, .counted = true);
    if (!slots)
        return FAIL(error, STATUS_USAGE, "host %.300s has no number of slots", name);
    return host_slots_parse(slots, &mention->slots, error) &&
           host_tally_add(tally, name, mention, error);
}

/* As in "a 4 b 2". */
static bool read_lsf_pairs(struct arena *arena, const char *text, struct host_list *list,
                           struct error *error)
{
    struct host_tally tally = host_tally_begin(arena, list);
    char *rest = arena_strdup(arena, text);
    bool ok = true;
    for (const char *name; ok && (name = strtok_r(rest, " ", &rest));)
        ok = add_pair(&tally, name, strtok_r(rest, " ", &rest), error);
    host_tally_end(&tally);
    return ok;
}

/* As in "a a b". */
static bool read_lsf_names(struct arena *arena, const char *text, struct host_list *list,
                           struct error *error)
{
    char *names = arena_strdup(arena, text);
    for (char *space = names; (space = strchr(space, ' '));)
        *space = ',';
    return hostlist_parse(arena, names, list, error);
}

/* Each line is a host, its slots, a queue and a range of processors. */
static bool read_grid_engine_file(struct arena *arena, const char *path, struct host_list *list,
                                  struct error *error)
{
    struct lines lines;
    bool ok = lines_read(arena, &lines, path, error);
    struct host_tally tally = host_tally_begin(arena, list);
    for (char *line; ok && (line = lines_next(&lines));) {
        const char *name = strtok_r(line, " \t", &line);
        if (name && *name != '#' && !add_pair(&tally, name, strtok_r(line, " \t", &line), error))
            ok = lines_blame(path, lines.number, error);
    }
    host_tally_end(&tally);
    return ok;
}

static const struct scheduler {
    const char *names;
    Agent agent;
    const char *job_variables[2];
} slurm = {"slurm", AGENT__SRUN, {"SLURM_JOB_ID", "SLURM_JOBID"}},
  pbs = {"pbs tm", AGENT__PBS_TMRSH, {"PBS_JOBID"}}, lsf = {"lsf", AGENT__BLAUNCH, {"LSB_JOBID"}},
  grid_engine = {"sge gridengine", AGENT__QRSH, {"JOB_ID"}};

/* The first of these variables that is set decides. */
static const struct source {
    const char *variable;
    bool (*read)(struct arena *, const char *value, struct host_list *, struct error *);
    const struct scheduler *scheduler;
} sources[] = {
    {"SLURM_JOB_NODELIST", hostlist_parse, &slurm},
    {"SLURM_NODELIST", hostlist_parse, &slurm},
    {"PBS_NODEFILE", read_slot_file, &pbs},
    {"LSB_DJOB_HOSTFILE", read_slot_file, &lsf},
    {"LSB_MCPU_HOSTS", read_lsf_pairs, &lsf},
    {"LSB_HOSTS", read_lsf_names, &lsf},
    {"PE_HOSTFILE", read_grid_engine_file, &grid_engine},
};

/* Without a job an agent cannot work, and srun would even ask for a new allocation. */
static void set_scheduler(struct allocation *allocation, const struct scheduler *scheduler)
{
    allocation->scheduler = scheduler->names;
    for (size_t i = 0; i < COUNT_OF(scheduler->job_variables) && scheduler->job_variables[i]; i++)
        if (text_given(getenv(scheduler->job_variables[i])))
            allocation->agent = scheduler->agent;
}

static bool read_source(struct arena *arena, const struct source *source, const char *value,
                        struct allocation *allocation, struct error *error)
{
    struct host_list *list = &allocation->list;
    if (!source->read(arena, value, list, error))
        return FAIL_IN(error, "%s", source->variable);
    if (!list->count)
        return FAIL(error, STATUS_USAGE, "%s names no host with a slot", source->variable);
    set_scheduler(allocation, source->scheduler);
    return source->scheduler != &slurm || count_slurm_slots(arena, "", list, error);
}

bool allocation_read(struct arena *arena, struct allocation *allocation, struct error *error)
{
    *allocation = (struct allocation){.agent = AGENT__REMOTE_SHELL};
    /* Of a heterogeneous job, the plain variables speak of one component at most. */
    for (uint32_t number = 0; number < number_from("SLURM_HET_SIZE", 0); number++) {
        if (!add_component(arena, number, allocation, error))
            return false;
        set_scheduler(allocation, &slurm);
    }
    for (size_t i = 0; !allocation->list.count && i < COUNT_OF(sources); i++) {
        const char *value = getenv(sources[i].variable);
        if (text_given(value))
            return read_source(arena, &sources[i], value, allocation, error);
    }
    return true;
}
