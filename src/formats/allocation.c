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

/* Slots are the job's tasks. Inside a step those are known only from its CPUs. */
static bool count_slurm_slots(struct arena *arena, struct host_list *list, struct error *error)
{
    uint32_t *counts = NULL, divisor = 1;
    bool in_step = number_from("SLURM_STEP_ID", UINT32_MAX) < first_special_step;
    if (!in_step && !read_slurm_counts(arena, "SLURM_TASKS_PER_NODE", list->count, &counts, error))
        return false;
    if (!counts) {
        if (!read_slurm_counts(arena, "SLURM_JOB_CPUS_PER_NODE", list->count, &counts, error))
            return false;
        divisor = MAX(number_from("SLURM_CPUS_PER_TASK", 1), 1);
    }
    for (size_t i = 0; i < list->count; i++)
        list->hosts[i]->slots = counts ? MAX(counts[i] / divisor, 1) : 0;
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

/* The first of these variables that is set decides. */
static const struct source {
    const char *variable;
    bool (*read)(struct arena *, const char *value, struct host_list *, struct error *);
    bool slurm;
} sources[] = {
    {"SLURM_JOB_NODELIST", hostlist_parse, true},
    {"SLURM_NODELIST", hostlist_parse, true},
    {"PBS_NODEFILE", read_slot_file},
    {"LSB_DJOB_HOSTFILE", read_slot_file},
    {"LSB_MCPU_HOSTS", read_lsf_pairs},
    {"LSB_HOSTS", read_lsf_names},
    {"PE_HOSTFILE", read_grid_engine_file},
};

static bool read_source(struct arena *arena, const struct source *source, const char *value,
                        struct allocation *allocation, struct error *error)
{
    struct host_list *list = &allocation->list;
    if (!source->read(arena, value, list, error)) {
        error_prefix(error, "%s", source->variable);
        return false;
    }
    if (!list->count)
        return FAIL(error, STATUS_USAGE, "%s names no host with a slot", source->variable);
    /* Without a job, srun would ask for a new allocation. */
    allocation->slurm =
        source->slurm && (text_given(getenv("SLURM_JOB_ID")) || text_given(getenv("SLURM_JOBID")));
    return !source->slurm || count_slurm_slots(arena, list, error);
}

bool allocation_read(struct arena *arena, struct allocation *allocation, struct error *error)
{
    *allocation = (struct allocation){0};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const char *value = getenv(sources[i].variable);
        if (text_given(value))
            return read_source(arena, &sources[i], value, allocation, error);
    }
    return true;
}
