#include "cli/launch_agent.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "tree/agent.h"

/* The scheduler's agent that has this name, or the remote shell. */
static Agent agent_named(const char *name)
{
    for (Agent kind = 0; agent_of(kind); kind++)
        if (agent_of(kind)->scheduler && names_hold(agent_of(kind)->names, name, strlen(name)))
            return kind;
    return AGENT__REMOTE_SHELL;
}

static bool names_remote_shell(const char *launcher)
{
    return launcher && (text_equal(launcher, "ssh") || text_equal(launcher, "rsh"));
}

bool set_launcher(const struct use *use)
{
    struct settings *settings = use->settings;
    if (names_remote_shell(use->value) || text_equal(use->value, "fork") ||
        agent_named(use->value) != AGENT__REMOTE_SHELL) {
        settings->launcher = use->value;
        settings->launcher_inherited = settings->inherited;
        return true;
    }
    return settings->inherited ||
           FAIL(use->error, STATUS_USAGE,
                "expected ssh, rsh, slurm, pbs, lsf, sge or fork (--rsh takes any other remote "
                "shell), not '%.60s'",
                use->value);
}

/* Slurm puts --external-launcher into these variables itself, for every launcher that may use srun.
 * It means nothing to a remote shell, and brood knows when srun needs it. */
static bool read_options(const struct use *use, const char **kept_words)
{
    struct words words;
    if (!words_split(use->settings->arena, use->value, DIALECT_SHELL, &words, use->error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < words.count; i++)
        if (!text_equal(words.items[i], "--external-launcher"))
            words.items[kept++] = words.items[i];
    if (kept)
        *kept_words = text_shell_join(use->settings->arena, words.items, kept);
    return true;
}

bool set_launcher_options(const struct use *use)
{
    return read_options(use, &use->settings->launcher_options);
}

bool set_srun_options(const struct use *use)
{
    return read_options(use, (const char **)&use->settings->dvm.srun_options);
}

bool set_launcher_program(const struct use *use)
{
    bool is_srun = text_equal(basename(use->value), "srun");
    return option_apply_named(is_srun ? "launcher" : "rsh", use->settings,
                              is_srun ? "slurm" : use->value, use->error);
}

static bool split(struct arena *arena, const char *text, const char *what, struct words *words,
                  struct error *error)
{
    return words_split(arena, text ? text : "", DIALECT_SHELL, words, error) ||
           FAIL_IN(error, "%s", what);
}

static char *find_program(struct arena *arena, const struct agent *agent)
{
    const char *path = getenv("PATH"), *own = agent->folder ? agent->folder(arena) : NULL;
    char *rest = arena_printf(arena, "%s:%s", path ? path : "/bin:/usr/bin", own ? own : "");
    for (const char *folder; (folder = strtok_r(rest, ":", &rest));) {
        char *program = arena_printf(arena, "%s/%s", folder, agent->program);
        if (access(program, X_OK) == 0)
            return program;
    }
    return NULL;
}

static void list_hosts(struct arena *arena, const struct allocation *allocation,
                       Scheduler *scheduler)
{
    for (uint32_t i = 0; i < allocation->list.count; i++) {
        AllocatedHost *host =
            PB_IN(arena, allocated_host, .name = allocation->list.hosts[i]->name, .place = i,
                  .component = allocation->components ? allocation->components[i] : 0);
        PB_APPEND(arena, scheduler, hosts, host);
    }
}

static char *joined(struct arena *arena, const char *first, const char *second)
{
    const char *space = text_given(first) && second ? " " : "";
    return arena_printf(arena, "%s%s%s", first ? first : "", space, second ? second : "");
}

/* Hydra's launcher arguments go to srun or to the remote shell, whichever starts the daemons. */
static void assign_launcher_options(struct settings *settings, const struct allocation *allocation)
{
    const char *words = settings->launcher_options;
    if (allocation->agent == AGENT__SRUN && !settings->rsh &&
        !names_remote_shell(settings->launcher)) {
        settings->dvm.srun_options = joined(settings->arena, settings->dvm.srun_options, words);
        return;
    }
    settings->rsh_options = joined(settings->arena, settings->rsh_options, words);
    if (!settings->rsh)
        settings->rsh = settings->default_rsh;
}

/* What the options ask for. */
struct choice {
    struct words rsh; /* may be empty */
    struct words options;
    Agent agent; /* a scheduler's, if the launcher or the remote shell names one */
    bool rsh_is_agent;
};

static bool read_choice(const struct settings *settings, struct choice *choice, struct error *error)
{
    static const char what[] = "the remote shell";
    const char *launcher = settings->launcher;
    const char *rsh = settings->rsh || !names_remote_shell(launcher) ? settings->rsh : launcher;
    if (!split(settings->arena, rsh, what, &choice->rsh, error) ||
        !split(settings->arena, settings->rsh_options, what, &choice->options, error))
        return false;
    if (rsh && !choice->rsh.count)
        return FAIL(error, STATUS_USAGE, "%s: it is empty", what);
    choice->agent = agent_named(rsh ? basename(choice->rsh.items[0]) : launcher ? launcher : "");
    choice->rsh_is_agent = rsh && choice->agent != AGENT__REMOTE_SHELL;
    return true;
}

static void add_to_rsh(struct settings *settings, struct words words)
{
    for (size_t i = 0; i < words.count; i++)
        PB_APPEND(settings->arena, &settings->dvm, rsh, words.items[i]);
}

static void add_to_agent(struct arena *arena, Scheduler *scheduler, struct words words)
{
    for (size_t i = 0; i < words.count; i++)
        PB_APPEND(arena, scheduler, command, words.items[i]);
}

/* Leaves it unset if the agent's program is missing, as in a container. */
static bool use_scheduler(struct settings *settings, const struct allocation *allocation,
                          const struct choice *choice, struct error *error)
{
    struct arena *arena = settings->arena;
    bool named = choice->agent == allocation->agent, by_rsh = named && choice->rsh_is_agent;
    char *program = by_rsh ? NULL : find_program(arena, agent_of(allocation->agent));
    if (!by_rsh && !program)
        return true;
    Scheduler *scheduler = settings->dvm.scheduler = PB_NEW(arena, scheduler);
    scheduler->agent = allocation->agent;
    /* Sites set up the other schedulers both with and without their agents, and do not say. */
    scheduler->may_fall_back =
        scheduler->agent != AGENT__SRUN && (!named || (!by_rsh && settings->launcher_inherited));
    list_hosts(arena, allocation, scheduler);
    add_to_agent(arena, scheduler, by_rsh ? choice->rsh : (struct words){&program, 1});
    if (named)
        add_to_agent(arena, scheduler, choice->options);
    struct words extra = {0};
    if (scheduler->agent == AGENT__SRUN &&
        !split(arena, settings->dvm.srun_options, "the options for srun", &extra, error))
        return false;
    add_to_agent(arena, scheduler, extra);
    return true;
}

static bool has_other_hosts(const DvmSpec *dvm)
{
    for (size_t i = 0; i < dvm->n_hosts; i++)
        if (!host_name_is_local(dvm->hosts[i]->name))
            return !dvm->simulated;
    return false;
}

static void report_unmet(const struct settings *settings, const struct choice *choice)
{
    const DvmSpec *dvm = &settings->dvm;
    const struct agent *agent = agent_of(choice->agent);
    bool met = !agent->scheduler || (dvm->scheduler && dvm->scheduler->agent == choice->agent);
    if (!met && !(settings->launcher && settings->launcher_inherited) && has_other_hosts(dvm))
        say("using %s, since %s is missing or this is no job of %s",
            dvm->scheduler ? agent_of(dvm->scheduler->agent)->program : "ssh", agent->program,
            agent->scheduler);
}

bool launch_agent_choose(struct settings *settings, const struct allocation *allocation,
                         struct error *error)
{
    DvmSpec *dvm = &settings->dvm;
    struct choice choice;
    assign_launcher_options(settings, allocation);
    if (!read_choice(settings, &choice, error))
        return false;
    dvm->simulated |= settings->launcher && text_equal(settings->launcher, "fork");
    bool has_rsh = choice.rsh.count && !choice.rsh_is_agent;
    add_to_rsh(settings, has_rsh ? choice.rsh : (struct words){(char *[]){"ssh"}, 1});
    /* A launcher that the site names must not take the options that the user gives for ssh. */
    bool options_are_agents = choice.rsh_is_agent || (choice.agent != AGENT__REMOTE_SHELL &&
                                                      !settings->launcher_inherited);
    if (!options_are_agents) {
        add_to_rsh(settings, choice.options);
        choice.options = (struct words){0};
    }
    if (!has_rsh && !dvm->simulated && allocation->agent != AGENT__REMOTE_SHELL &&
        !use_scheduler(settings, allocation, &choice, error))
        return false;
    report_unmet(settings, &choice);
    return true;
}
