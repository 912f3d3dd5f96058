#include "cli/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static size_t name_length(const char *entry)
{
    return strcspn(entry, "=");
}

static void add(struct settings *settings, App *app, const char *entry)
{
    if (app)
        PB_APPEND(settings->arena, app, env, (char *)entry);
    else
        PB_APPEND(settings->arena, &settings->context, overrides, (char *)entry);
}

/* A variable that is passed by name reaches ranks even if it is one that belongs to a host. */
static void pass_on(struct settings *settings, App *app, const char *name)
{
    size_t length = strlen(name);
    bool is_prefix = name[length - 1] == '*';
    length -= is_prefix;
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (is_prefix || (*entry)[length] == '='))
            add(settings, app, *entry);
    }
}

static bool export_to(const struct use *use, App *app)
{
    size_t length = name_length(use->value);
    if (!length)
        return FAIL(use->error, STATUS_USAGE, "expected NAME or NAME=VALUE, not '%s'", use->value);
    if (use->value[length])
        add(use->settings, app, use->value);
    else
        pass_on(use->settings, app, use->value);
    return true;
}

bool export_to_group(const struct use *use)
{
    return export_to(use, &use->settings->group.app);
}

bool export_to_job(const struct use *use)
{
    return export_to(use, NULL);
}

static bool check_name(const char *name, struct error *error)
{
    if (*name && !strchr(name, '='))
        return true;
    return FAIL(error, STATUS_USAGE, "'%s' is no name for a variable", name);
}

static bool assign_in(const struct use *use, App *app)
{
    if (!use->second)
        return export_to(use, app);
    if (!check_name(use->value, use->error))
        return false;
    add(use->settings, app, arena_printf(use->settings->arena, "%s=%s", use->value, use->second));
    return true;
}

bool assign_in_group(const struct use *use)
{
    return assign_in(use, &use->settings->group.app);
}

bool assign_in_job(const struct use *use)
{
    return assign_in(use, NULL);
}

bool unset_in_job(const struct use *use)
{
    add(use->settings, NULL, use->value);
    return check_name(use->value, use->error);
}

bool environment_assign(struct settings *settings, const char *prefix, const char *name,
                        const char *value, struct error *error)
{
    add(settings, NULL, arena_printf(settings->arena, "%s%s=%s", prefix, name, value));
    return check_name(name, error);
}

/* Unsets what is not on the list, and passes on by name what is. */
static void restrict_to(struct settings *settings, App *app, const char *list)
{
    for (char **entry = environ; *entry; entry++) {
        size_t length = name_length(*entry);
        bool listed = names_hold(list, *entry, length);
        add(settings, app, listed ? *entry : arena_strndup(settings->arena, *entry, length));
    }
}

static void add_all(struct settings *settings, App *app, char **entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add(settings, app, entries[i]);
}

/* The program is looked for in the caller's $PATH, even where ranks do not get that variable. */
static void keep_search_path(struct arena *arena, App *app)
{
    const char *path = getenv("PATH");
    if (text_given(path))
        app->path = arena_printf(arena, "%s%s%s", app->path, *app->path ? ":" : "", path);
}

/* Later entries win, so that a list goes before what options set. */
static void restrict_group(struct settings *settings, struct group *group)
{
    App own = group->app;
    group->app.n_env = 0;
    restrict_to(settings, &group->app, group->passed);
    add_all(settings, &group->app, settings->context.overrides, settings->context.n_overrides);
    add_all(settings, &group->app, own.env, own.n_env);
}

static void restrict_job(struct settings *settings)
{
    Context own = settings->context;
    settings->context.n_overrides = 0;
    restrict_to(settings, NULL, settings->passed);
    add_all(settings, NULL, own.overrides, own.n_overrides);
}

/* The variables of a job's only program are the job's, and so reach what it spawns. */
static void promote(struct settings *settings, struct group *group)
{
    add_all(settings, NULL, group->app.env, group->app.n_env);
    group->app.n_env = 0;
    if (group->passed)
        settings->passed = group->passed;
    group->passed = NULL;
}

void environment_finish(struct settings *settings)
{
    if (settings->n_groups == 1)
        promote(settings, &settings->groups[0]);
    for (size_t i = 0; i < settings->n_groups; i++) {
        struct group *group = &settings->groups[i];
        if (group->passed)
            restrict_group(settings, group);
        if (group->passed || settings->passed)
            keep_search_path(settings->arena, &group->app);
    }
    if (settings->passed)
        restrict_job(settings);
}
