#include "cli/runtime_options.h"

#include <string.h>

#include "base/text.h"
#include "cli/environment.h"
#include "cli/setters.h"
#include "cli/synonym.h"
#include "formats/idset.h"
#include "model/signals.h"

bool set_ends_on_error(const struct use *use)
{
    bool yes;
    if (!boolean_parse(use->value, &yes, use->error))
        return false;
    use->settings->context.keep_going = !yes;
    return true;
}

bool set_recoverable(const struct use *use)
{
    bool yes;
    if (!boolean_parse(use->value, &yes, use->error))
        return false;
    use->settings->context.survives_deaths |= yes;
    use->settings->context.keep_going |= yes;
    return true;
}

bool set_fault_tolerance(const struct use *use)
{
    Context *context = &use->settings->context;
    bool yes = text_equal(use->value, "ulfm") || text_equal(use->value, "mpi");
    if (!yes && !boolean_parse(use->value, &yes, use->error))
        return expected(use, "ulfm, mpi or no");
    if (!yes)
        return true;
    context->keep_going = context->survives_deaths = context->forgives_deaths = true;
    return environment_assign(use->settings, "OMPI_MCA_", "mpi_ft_enable", "1", use->error);
}

/* PMIx lists the names with commas between them. */
bool set_process_set(const struct use *use)
{
    return strchr(use->value, ',') ? expected(use, "a name without a comma") : set_text(use);
}

static bool split_command(const struct use *use, const char *text, char ***argv, size_t *count)
{
    struct words words;
    if (!words_split(use->settings->arena, text, DIALECT_SHELL, &words, use->error))
        return false;
    *argv = words.items;
    *count = words.count;
    return words.count || expected(use, "a command");
}

bool set_agent(const struct use *use)
{
    JobSpec *job = &use->settings->job;
    return split_command(use, use->value, &job->agent, &job->n_agent);
}

static bool clear_agent(const struct use *use)
{
    use->settings->job.n_agent = 0;
    return true;
}

static bool set_help_aggregation(const struct use *use)
{
    bool yes;
    return boolean_parse(use->value, &yes, use->error) &&
           (yes || option_apply_named("no-aggregate-help", use->settings, NULL, use->error));
}

bool set_runtime_options(const struct use *use)
{
    static const struct synonym words[] = {
        {"error-nonzero-status", "keep-going", set_ends_on_error},
        {"donotlaunch", "dry-run"},
        {"timeout", "timeout"},
        {"spawn-timeout", "start-timeout"},
        {"exec-agent", "exec-agent"},
        {"default-exec-agent", "keep-going", clear_agent},
        {"aggregate-help-messages", "no-aggregate-help", set_help_aggregation},
        {"report-state-on-timeout", "report-state-on-timeout"},
        {"fwd-environment", "fwd-environment"},
        {"get-stack-traces", "get-stack-traces"},
        {"show-progress output-proctable", "show-progress"},
        {"recoverable notifyerrors", "keep-going", set_recoverable},
        {"continuous autorestart max-restarts", "max-restarts"},
        {"stop-on-exec stop-in-init stop-in-app", "stop-on-exec"},
        {"report-child-jobs-separately", "report-child-jobs-separately"},
        {0},
    };
    return synonym_apply_list(words, use,
                              "error-nonzero-status, donotlaunch, timeout, exec-agent or another "
                              "of mpirun's runtime options");
}

static bool add_tool(const struct use *use, char *text)
{
    struct arena *arena = use->settings->arena;
    char *mode = strrchr(text, ':');
    if (!mode)
        return expected(use, "COMMAND:RANKS, as in 'valgrind:0,2-3' or 'time:all'");
    *mode++ = '\0';
    const char *ranks = strsep(&mode, "=");
    ranks += strspn(ranks, " ");
    if (mode && !text_equal(mode, "exclusive"))
        return FAIL(use->error, STATUS_USAGE,
                    "'=%.60s' is not supported; each rank runs the tool by itself", mode);
    Tool *tool = PB_NEW(arena, tool);
    struct idset set = {0};
    if (!text_equal(ranks, "all") && !(idset_parse(arena, ranks, &set, use->error) && set.count))
        return FAIL(use->error, STATUS_USAGE, "expected ranks such as 0,2-3 or all, not '%.60s'",
                    ranks);
    for (size_t i = 0; i < set.count; i++)
        PB_APPEND(arena, tool, ranks, &set.ranges[i]);
    PB_APPEND(arena, &use->settings->job, tools, tool);
    return split_command(use, text, &tool->argv, &tool->n_argv);
}

bool set_tools(const struct use *use)
{
    use->settings->job.tools = NULL;
    use->settings->job.n_tools = 0;
    char *rest = arena_strdup(use->settings->arena, use->value);
    for (char *text; (text = strtok_r(rest, ";", &rest));)
        if (text[strspn(text, " ")] && !add_tool(use, text))
            return false;
    return use->settings->job.n_tools || expected(use, "COMMAND:RANKS");
}

bool check_forwarded_signals(const struct use *use)
{
    if (strcasecmp(use->value, "none") == 0) {
        settings_note(use->settings, "--forward-signals none has no effect: brood passes them on");
        return true;
    }
    for (char **name = names_split(use->settings->arena, use->value).items; *name; name++) {
        if (!signal_named(*name))
            return expected(use, "signals such as USR1,USR2");
        if (!signal_is_forwarded(signal_named(*name)))
            settings_note(use->settings,
                          "--forward-signals: %s is not passed on; brood kill -s sends it", *name);
    }
    return true;
}
