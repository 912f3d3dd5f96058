#include "cli/launch_agent.h"

#include "base/text.h"

bool set_launcher(const struct use *use)
{
    struct settings *settings = use->settings;
    if (text_equal(use->value, "fork"))
        settings->dvm.simulated = true;
    else if (text_equal(use->value, "ssh") || text_equal(use->value, "rsh"))
        settings->rsh = settings->rsh ? settings->rsh : use->value;
    else if (!text_equal(use->value, "slurm"))
        return FAIL(use->error, STATUS_USAGE,
                    "expected ssh, rsh, slurm or fork (--rsh takes any other remote shell), "
                    "not '%.60s'",
                    use->value);
    return true;
}

bool launch_agent_choose(struct settings *settings, const struct allocation *allocation,
                         struct error *error)
{
    DvmSpec *dvm = &settings->dvm;
    const char *line = arena_printf(settings->arena, "%s %s", settings->rsh ? settings->rsh : "ssh",
                                    settings->rsh_options ? settings->rsh_options : "");
    struct words words;
    if (!words_split(settings->arena, line, DIALECT_SHELL, &words, error) ||
        !(words.count || FAIL(error, STATUS_USAGE, "it is empty"))) {
        error_prefix(error, "the remote shell");
        return false;
    }
    dvm->rsh = words.items;
    dvm->n_rsh = words.count;
    bool use_srun = allocation->slurm && !settings->rsh && !dvm->simulated;
    for (size_t i = 0; use_srun && i < allocation->list.count; i++)
        PB_APPEND(settings->arena, dvm, slurm_hosts, allocation->list.hosts[i]->name);
    return true;
}
