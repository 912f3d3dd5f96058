#include "cli/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/setters.h"
#include "model/variables.h"

static size_t name_length(const char *entry)
{
    return strcspn(entry, "=");
}

static void add(const struct use *use, const char *entry)
{
    PB_APPEND(use->settings->arena, (struct variables *)use->field, entries, (char *)entry);
}

/* A variable that is passed by name reaches ranks even if it is one that belongs to a host. */
static void pass_on(const struct use *use, size_t length)
{
    bool is_prefix = use->value[length - 1] == '*';
    length -= is_prefix;
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, use->value, length) == 0 && (is_prefix || (*entry)[length] == '='))
            add(use, *entry);
    }
}

bool export_variable(const struct use *use)
{
    size_t length = name_length(use->value);
    if (!length)
        return FAIL(use->error, STATUS_USAGE, "expected NAME or NAME=VALUE, not '%s'", use->value);
    if (use->value[length])
        add(use, use->value);
    else
        pass_on(use, length);
    return true;
}

static bool check_name(const char *name, struct error *error)
{
    if (*name && !strchr(name, '='))
        return true;
    return FAIL(error, STATUS_USAGE, "'%s' is no name for a variable", name);
}

bool assign_variable(const struct use *use)
{
    if (!use->second)
        return export_variable(use);
    add(use, arena_printf(use->settings->arena, "%s=%s", use->value, use->second));
    return check_name(use->value, use->error);
}

bool unset_variable(const struct use *use)
{
    add(use, use->value);
    return check_name(use->value, use->error);
}

bool unset_variables(const struct use *use)
{
    struct use each = *use;
    for (char **name = names_split(use->settings->arena, use->value).items; *name; name++) {
        each.value = *name;
        if (!unset_variable(&each))
            return false;
    }
    return true;
}

static const char *value_in_group(const struct settings *settings, const struct group *group,
                                  const char *name)
{
    const char *entry = variables_find(group->variables.entries, group->variables.n_entries, name);
    if (!entry)
        entry = variables_find(settings->variables.entries, settings->variables.n_entries, name);
    return entry ? variable_value(entry) : getenv(name);
}

const char *environment_value(struct settings *settings, const char *name)
{
    const struct group *first = settings->n_groups ? settings->groups : &settings->group;
    const char *value = value_in_group(settings, first, name);
    for (size_t i = 1; i < settings->n_groups; i++) {
        const char *other = value_in_group(settings, &settings->groups[i], name);
        if (!text_equal(value ? value : "", other ? other : ""))
            settings_note(settings, "%s differs between the programs; the first's places all ranks",
                          name);
    }
    return value;
}

static bool join_variable(const struct use *use, bool in_front)
{
    struct settings *settings = use->settings;
    char *separator = arena_strdup(settings->arena, use->value);
    const char *name = strsep(&separator, "[");
    if (separator && (!*separator || !text_equal(separator + 1, "]")))
        return FAIL(use->error, STATUS_USAGE, "expected NAME or NAME[:], not '%.60s'", use->value);
    const char *old = value_in_group(settings, &settings->group, name), *added = use->second;
    old = old ? old : "";
    add(use, arena_printf(settings->arena, "%s=%s%.*s%s", name, in_front ? added : old,
                          *old ? 1 : 0, separator ? separator : ":", in_front ? old : added));
    return check_name(name, use->error);
}

bool prepend_variable(const struct use *use)
{
    return join_variable(use, true);
}

bool append_variable(const struct use *use)
{
    return join_variable(use, false);
}

bool set_prefix(const struct use *use)
{
    struct use path = *use, libraries = *use;
    path.value = "PATH";
    path.second = arena_printf(use->settings->arena, "%s/bin", use->value);
    libraries.value = "LD_LIBRARY_PATH";
    libraries.second = arena_printf(use->settings->arena, "%s/lib", use->value);
    return (*use->value || FAIL(use->error, STATUS_USAGE, "the value is empty")) &&
           prepend_variable(&path) && prepend_variable(&libraries);
}

static bool set_in_both_versions(const struct use *use, const char *in_4, const char *in_5)
{
    return environment_assign(use->settings, "OMPI_MCA_", in_4, use->value, use->error) &&
           environment_assign(use->settings, "OMPI_MCA_", in_5, use->value, use->error);
}

bool set_stream_buffering(const struct use *use)
{
    uint32_t mode;
    if (!text_to_number(use->value, 2, &mode))
        return expected(use, "0 for none, 1 for lines or 2 for blocks");
    return set_in_both_versions(use, "ess_base_stream_buffering", "ompi_stream_buffering");
}

bool set_no_help_aggregation(const struct use *use)
{
    return set_in_both_versions(use, "orte_base_help_aggregate", "opal_base_help_aggregate");
}

bool environment_assign(struct settings *settings, const char *prefix, const char *name,
                        const char *value, struct error *error)
{
    PB_APPEND(settings->arena, &settings->variables, entries,
              arena_printf(settings->arena, "%s%s=%s", prefix, name, value));
    return check_name(name, error);
}

/* Unsets what is not on the list, and passes on by name what is. Later entries win, so these go
 * before what options set. */
static struct variables restriction(struct arena *arena, const char *list)
{
    struct variables variables = {0};
    for (char **entry = environ; list && *entry; entry++) {
        size_t length = name_length(*entry);
        bool listed = names_hold(list, *entry, length);
        PB_APPEND(arena, &variables, entries,
                  listed ? *entry : arena_strndup(arena, *entry, length));
    }
    return variables;
}

/* The program is looked for in the caller's $PATH, even where ranks do not get that variable. */
static void keep_search_path(struct arena *arena, App *app)
{
    const char *path = getenv("PATH");
    if (text_given(path))
        app->path = arena_printf(arena, "%s%s%s", app->path, *app->path ? ":" : "", path);
}

static void finish_group(const struct settings *settings, struct group *group)
{
    struct variables all = restriction(settings->arena, group->passed);
    if (group->passed)
        variables_append(settings->arena, &all, settings->variables);
    variables_append(settings->arena, &all, group->variables);
    group->app.env = all.entries;
    group->app.n_env = all.n_entries;
}

void environment_finish(struct settings *settings)
{
    struct arena *arena = settings->arena;
    /* The variables of a job's only program are the job's, and so reach what it spawns. */
    bool alone = settings->n_groups == 1;
    const struct group only = alone ? settings->groups[0] : (struct group){0};
    struct variables all = restriction(arena, only.passed ? only.passed : settings->passed);
    variables_append(arena, &all, settings->variables);
    variables_append(arena, &all, only.variables);
    settings->context.overrides = all.entries;
    settings->context.n_overrides = all.n_entries;
    for (size_t i = 0; i < settings->n_groups; i++) {
        struct group *group = &settings->groups[i];
        if (!alone)
            finish_group(settings, group);
        if (group->passed || settings->passed)
            keep_search_path(arena, &group->app);
    }
}
