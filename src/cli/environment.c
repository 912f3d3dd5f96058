#include "cli/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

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
