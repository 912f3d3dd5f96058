#include "cli/settings.h"

#include "model/signals.h"

#include <signal.h>

enum {
    DEFAULT_START_TIMEOUT_MS = 30000,
    DEFAULT_LINK_TIMEOUT_MS = 60000,
};

void variables_append(struct arena *arena, struct variables *variables, struct variables more)
{
    for (size_t i = 0; i < more.n_entries; i++)
        PB_APPEND(arena, variables, entries, more.entries[i]);
}

void settings_init(struct settings *settings, struct arena *arena, const struct command *command)
{
    *settings = (struct settings){
        .arena = arena,
        .command = command,
        .place = command->id,
        .group.app = APP__INIT,
        .shared.app = APP__INIT,
        .job = JOB_SPEC__INIT,
        .mapping = MAPPING__INIT,
        .context = CONTEXT__INIT,
        .format = FORMAT__INIT,
        .dvm = DVM_SPEC__INIT,
        .signal = SIGTERM,
    };
    settings->job.stdin_to = command->id & (RUN | MPIEXEC) ? STDIN_TO__ONE : STDIN_TO__NOBODY;
    settings->context.grace_ms = DEFAULT_GRACE_MS;
    settings->dvm.start_timeout_ms = DEFAULT_START_TIMEOUT_MS;
    settings->dvm.link_timeout_ms = DEFAULT_LINK_TIMEOUT_MS;
}

void settings_open_group(struct settings *settings)
{
    const struct group *shared = &settings->shared;
    settings->group = (struct group){.app = shared->app, .passed = shared->passed};
    variables_append(settings->arena, &settings->group.variables, shared->variables);
}

void settings_share_group(struct settings *settings)
{
    struct group before = settings->shared;
    settings->shared = settings->group;
    if (!settings->shared.named.count && !settings->shared.listed.count) {
        settings->shared.named = before.named;
        settings->shared.listed = before.listed;
    }
    settings_open_group(settings);
}

void settings_derive(struct settings *settings, struct arena *arena,
                     const struct settings *defaults)
{
    *settings = *defaults;
    settings->arena = arena;
    settings->place = BATCH_LINE;
    settings->variables = (struct variables){0};
    variables_append(arena, &settings->variables, defaults->variables);
    settings_open_group(settings);
}

bool settings_use_running_dvm(const struct settings *settings)
{
    if (settings->place & (START | DOCTOR))
        return false;
    return settings->dvm_name || settings->place & (SUBMIT | BATCH_LINE);
}
