#include "cli/mapping_options.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/environment.h"
#include "cli/intel.h"
#include "cli/setters.h"
#include "formats/gpu_amount.h"
#include "formats/gpu_list.h"
#include "formats/mapping.h"
#include "formats/pinning.h"
#include "formats/rank_file.h"

static bool begins_with(const char *text, const char *word)
{
    return strncasecmp(text, word, strlen(word)) == 0;
}

bool set_cores(const struct use *use)
{
    struct settings *settings = use->settings;
    settings->mapping.cpus_inherited = settings->inherited;
    return pinning_parse_cores(settings->arena, use->value, &settings->mapping, use->error);
}

bool set_gpus(const struct use *use)
{
    return gpu_amount_parse(use->value, use->field, use->error);
}

/* One rank to each of the listed cores. */
static void bind_in_order(Mapping *mapping)
{
    mapping->bind_to = mapping->hwthreads_as_cpus ? LEVEL__HWTHREAD : LEVEL__CORE;
}

/* Takes PE-LIST=0,2:ORDERED out of a policy, since commas part its other modifiers. */
static bool cut_core_list(const struct use *use, char *policy)
{
    char *start = strcasestr(policy, "pe-list=");
    if (!start)
        return true;
    struct use cores = *use;
    const char *list = strchr(start, '=') + 1, *end = strchrnul(list, ':');
    cores.value = arena_strndup(use->settings->arena, list, (size_t)(end - list));
    if (begins_with(end, ":ordered")) {
        bind_in_order(&use->settings->mapping);
        end += strlen(":ordered");
    }
    memmove(start - (start > policy), end, strlen(end) + 1);
    return set_cores(&cores);
}

/* So that a variable whose file is missing is passed over, like any other that cannot hold. */
static bool check_inherited_file(const struct use *use)
{
    struct settings *settings = use->settings;
    Mapping trial = settings->mapping;
    struct rank_sequence sequence;
    return !settings->inherited || !text_given(trial.rank_file) ||
           rank_sequence_read(settings->arena, trial.rank_file, &trial, &sequence, use->error);
}

bool set_rank_file(const struct use *use)
{
    Mapping *mapping = &use->settings->mapping;
    mapping->map_by = LEVEL__RANKFILE;
    mapping->per_object = 0;
    mapping->rank_file = (char *)use->value;
    return *use->value ? check_inherited_file(use) : expected(use, "a file");
}

bool set_map_by(const struct use *use)
{
    char *policy = arena_strdup(use->settings->arena, use->value);
    if (!cut_core_list(use, policy))
        return false;
    if (!*policy && *use->value)
        return true;
    /* A level replaces an earlier one together with its count; modifiers alone add to it. */
    Mapping *mapping = &use->settings->mapping;
    if (*policy != ':') {
        mapping->per_object = 0;
        mapping->spans = false;
    }
    return mapping_parse_map_by_with_file(use->settings->arena, policy, mapping, use->error) &&
           check_inherited_file(use);
}

bool set_rank_by(const struct use *use)
{
    return mapping_parse_rank_by(use->value, &use->settings->mapping, use->error);
}

bool set_bind_to(const struct use *use)
{
    struct settings *settings = use->settings;
    Mapping *mapping = &settings->mapping;
    mapping->n_rank_cpus = 0;
    if (begins_with(use->value, "user:")) {
        mapping->cpus_inherited = settings->inherited;
        return pinning_parse_user(settings->arena, strchr(use->value, ':') + 1, mapping,
                                  use->error);
    }
    if (strcasecmp(use->value, "cpu-list:ordered") == 0) {
        bind_in_order(mapping);
        return true;
    }
    const char *policy = strcasecmp(use->value, "cpu-list") == 0 ? "none" : use->value;
    return mapping_parse_bind_to(policy, mapping, use->error);
}

bool set_pattern(const struct use *use)
{
    const char *text = arena_printf(use->settings->arena, "ppr:%s", use->value);
    return mapping_parse_map_by(text, &use->settings->mapping, use->error);
}

bool set_ranks_per_package(const struct use *use)
{
    use->settings->mapping.map_by = LEVEL__PACKAGE;
    return set_count(use);
}

void mapping_options_set_aside(struct settings *settings)
{
    Mapping *mapping = &settings->mapping;
    settings->inherited_mapping =
        (struct inherited_mapping){mapping->map_by, mapping->bind_to, mapping->per_object,
                                   mapping->cpus_per_rank, settings->ranks_per_host};
    mapping->map_by = mapping->bind_to = LEVEL__DEFAULT;
    mapping->per_object = mapping->cpus_per_rank = settings->ranks_per_host = 0;
}

static void take_inherited_level(struct settings *settings)
{
    const struct inherited_mapping *inherited = &settings->inherited_mapping;
    Mapping *mapping = &settings->mapping;
    bool counts_ranks = settings->ranks_per_host || mapping->nodes;
    if (!counts_ranks && !inherited->per_object)
        settings->ranks_per_host = inherited->ranks_per_host;
    /* An inherited level yields where the options could not go with it. */
    bool yields = (counts_ranks && (inherited->per_object || inherited->map_by == LEVEL__NODE ||
                                    mapping_level_is_sequence(inherited->map_by))) ||
                  (settings->ranks_per_host && settings_use_running_dvm(settings));
    if (!yields) {
        mapping->map_by = inherited->map_by;
        mapping->per_object = inherited->per_object;
    }
    if (!mapping->cpus_per_rank)
        mapping->cpus_per_rank = inherited->cpus_per_rank;
}

static void note_replaced_variables(struct settings *settings)
{
    for (char *const *name = gpu_variables; gpu_amount_devices(&settings->mapping) && *name;
         name++) {
        const char *value = environment_value(settings, *name), *inherited = getenv(*name);
        if (value && !(inherited && text_equal(value, inherited)))
            settings_note(settings, "%s=%s does not choose the ranks' GPUs: --gpus-per-rank does",
                          *name, value);
    }
}

void mapping_options_finish(struct settings *settings)
{
    Mapping *mapping = &settings->mapping;
    bool has_level = mapping->map_by;
    bool binds = mapping->bind_to || mapping->cpus_per_rank || mapping->n_rank_cpus ||
                 text_given(mapping->cores) ||
                 (has_level &&
                  (mapping_level_is_object(mapping->map_by) || mapping->map_by == LEVEL__RANKFILE));
    note_replaced_variables(settings);
    if (!binds)
        intel_take_pinning(settings);
    if (!has_level && !settings->ranks_per_host && !mapping->nodes)
        intel_take_ranks_per_host(settings);
    if (!has_level)
        take_inherited_level(settings);
    if (!mapping->bind_to)
        mapping->bind_to = settings->inherited_mapping.bind_to;
}
