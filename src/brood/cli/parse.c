#include "cli/parse.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/env_options.h"
#include "cli/hosts.h"
#include "cli/job.h"
#include "cli/mapping_options.h"
#include "cli/output_options.h"
#include "cli/scan.h"

static bool check_operands(const struct settings *settings, struct error *error)
{
    const struct command *command = settings->command;
    bool every_job = command->id & (WAIT | KILL) && settings->flags.all;
    if (command->needs && !settings->n_operands && !every_job)
        return FAIL(error, STATUS_USAGE, "%s needs %s; usage: brood %s %s", command->name,
                    command->needs, command->name, command->usage);
    if (command->id == WAIT && settings->flags.only_new && !every_job)
        return FAIL(error, STATUS_USAGE, "wait takes --new only with --all");
    bool takes_none = every_job || (command->id == PS && !settings->flags.each_rank);
    size_t most = takes_none ? 0 : command->most_operands;
    if (settings->n_operands > most)
        return FAIL(error, STATUS_USAGE, "unexpected argument '%s'; usage: brood %s %s",
                    settings->operands[most], command->name, command->usage);
    return true;
}

static bool describe_caller(struct arena *arena, JobSpec *job, struct error *error)
{
    /* By the name that the user knows it by, which is likelier to exist on other hosts. */
    char *cwd = get_current_dir_name();
    if (!cwd)
        return FAIL(error, STATUS_RUNTIME, "cannot find the working directory: %m");
    job->cwd = arena_strdup(arena, cwd);
    free(cwd);
    job->context->env = environ;
    job->context->n_env = text_count_words(environ);
    return true;
}

static bool describe_job(struct settings *settings, struct invocation *invocation,
                         struct error *error)
{
    invocation->job = job_build(settings, error);
    return invocation->job && describe_caller(settings->arena, invocation->job, error);
}

static bool describe_dvm(struct settings *settings, struct error *error)
{
    mapping_options_finish(settings);
    return hosts_finish(settings, error);
}

static void fill(const struct settings *settings, struct invocation *invocation)
{
    struct arena *arena = settings->arena;
    invocation->dvm_name = settings->dvm_name;
    if (settings->dvm.n_hosts)
        invocation->dvm = arena_copy(arena, &settings->dvm, sizeof settings->dvm);
    if (settings->place == START)
        invocation->dvm->name = (char *)(settings->dvm_name ? settings->dvm_name : "default");
    invocation->format = arena_copy(arena, &settings->format, sizeof settings->format);
    invocation->flags = settings->flags;
    invocation->operands = settings->operands;
    invocation->operand_count = settings->n_operands;
    invocation->submit = arena_copy(arena, &settings->submit, sizeof settings->submit);
    invocation->submit->spec = invocation->job;
    invocation->host_changes =
        PB_IN(arena, list_hosts, .add = settings->adding.hosts, .n_add = settings->adding.count,
              .drain = settings->draining.hosts, .n_drain = settings->draining.count,
              .remove = settings->removing.hosts, .n_remove = settings->removing.count);
}

bool parse_command(const struct command *command, char **words, struct settings *settings,
                   struct invocation *invocation, struct error *error)
{
    bool takes_program = command->id & TAKES_PROGRAM;
    settings_init(settings, &invocation->arena, command);
    if (!env_options_read(settings, error) ||
        !(takes_program ? scan_programs : scan_operands)(settings, words, error))
        return false;
    if (settings->help || settings->version)
        return true;
    if (!takes_program)
        settings_share_group(settings);
    if (!check_operands(settings, error) ||
        (command->id & (TAKES_PROGRAM | BATCH | DOCTOR) &&
         !describe_job(settings, invocation, error)) ||
        (command->id == START && !describe_dvm(settings, error)))
        return false;
    settings_print_notes(settings);
    output_options_finish(settings);
    fill(settings, invocation);
    return true;
}
