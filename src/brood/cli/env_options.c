#include "cli/env_options.h"

#include <stdlib.h>

#include "base/text.h"
#include "cli/host_options.h"
#include "cli/launch_agent.h"
#include "cli/mapping_options.h"
#include "cli/mca_inherited.h"
#include "cli/setters.h"
#include "cli/synonym.h"

static bool set_hydra_hostfile(const struct use *use)
{
    use->settings->hydra_hostfile = use->value;
    return true;
}

/* Slurm sets these variables in every job, so a user's choice in any other of them stands. */
static bool choose_launcher(const struct use *use)
{
    struct settings *settings = use->settings;
    return (text_equal(use->value, "slurm") && (settings->launcher || settings->rsh)) ||
           option_apply_named("launcher", settings, use->value, use->error);
}

/* The arguments are for the launcher that comes with them, even if an option chooses another. */
static bool add_arguments(const struct use *use, const char *launcher)
{
    if (!text_given(launcher) || text_equal(launcher, "ssh") || text_equal(launcher, "rsh"))
        return set_launcher_options(use);
    if (text_equal(launcher, "slurm") || text_equal(launcher, "srun"))
        return set_srun_options(use);
    return FAIL(use->error, STATUS_USAGE, "give %.60s its arguments with --rsh", launcher);
}

static bool add_intel_arguments(const struct use *use)
{
    return add_arguments(use, getenv("I_MPI_HYDRA_BOOTSTRAP"));
}

static bool add_hydra_arguments(const struct use *use)
{
    const char *launcher = getenv("HYDRA_LAUNCHER");
    return add_arguments(use, launcher ? launcher : getenv("HYDRA_BOOTSTRAP"));
}

static bool set_passed_variables(const struct use *use)
{
    if (!text_equal(use->value, "all") && !text_equal(use->value, "none"))
        return expected(use, "all or none");
    use->settings->passed = text_equal(use->value, "all") ? NULL : "";
    return true;
}

static const char ports_reason[] = "brood's daemons listen on ports that the kernel chooses";
static const char signal_reason[] = "a job is ended with TERM, and then KILL";

/* In both tables, the later of two rows for one option wins. */
static const struct synonym of_hydra[] = {
    {"I_MPI_JOB_TIMEOUT", "timeout"},
    {"I_MPI_MPIEXEC_TIMEOUT", "timeout"},
    {"I_MPI_JOB_STARTUP_TIMEOUT", "start-timeout"},
    {"I_MPI_FAULT_CONTINUE", "enable-recovery"},
    {"HYDRA_HOST_FILE", "f", set_hydra_hostfile},
    {"I_MPI_HYDRA_HOST_FILE", "f", set_hydra_hostfile},
    {"I_MPI_HYDRA_HOSTS_GROUP", "default-hostfile", set_default_hosts},
    {"HYDRA_RMK", "rmk"},
    {"I_MPI_HYDRA_RMK", "rmk"},
    {"I_MPI_HYDRA_BOOTSTRAP", "launcher", choose_launcher},
    {"HYDRA_BOOTSTRAP", "launcher", choose_launcher},
    {"HYDRA_LAUNCHER", "launcher", choose_launcher},
    {"I_MPI_HYDRA_BOOTSTRAP_EXEC", "launcher-exec"},
    {"HYDRA_BOOTSTRAP_EXEC", "launcher-exec"},
    {"HYDRA_LAUNCHER_EXEC", "launcher-exec"},
    {"I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "rsh-options", add_intel_arguments},
    {"HYDRA_LAUNCHER_EXTRA_ARGS", "rsh-options", add_hydra_arguments},
    {"HYDRA_IFACE", "iface"},
    {"I_MPI_HYDRA_IFACE", "iface"},
    {"HYDRA_PPN", "ppn"},
    {"HYDRA_BINDING", "bind-to"},
    {"HYDRA_MAPPING", "map-by"},
    {"HYDRA_ENV", "genvnone", set_passed_variables},
    {"I_MPI_GTOOL", "gtool"},
    {"HYDRA_DEBUG", "debug-daemons"},
    {"I_MPI_HYDRA_DEBUG", "debug-daemons"},
    {"HYDRA_MEMBIND", "membind"},
    {"HYDRA_CONFIG_FILE", .reason = "give its options on the command line"},
    {"I_MPI_HYDRA_NAMESERVER", "nameserver"},
    {"I_MPI_JOB_CHECK_LIBS", "check_mpi"},
    {"I_MPI_JOB_TRACE_LIBS", "trace"},
    {"I_MPI_JOB_TIMEOUT_SIGNAL", .reason = signal_reason},
    {"I_MPI_JOB_ABORT_SIGNAL", .reason = signal_reason},
    {"MPIEXEC_TIMEOUT_SIGNAL", .reason = signal_reason},
    {"MPIEXEC_PORT_RANGE", .reason = ports_reason},
    {"MPIEXEC_PORTRANGE", .reason = ports_reason},
    {"I_MPI_PORT_RANGE", .reason = ports_reason},
    {0},
};

/* These are meant for any launcher, or for brood, so a mistake in one is an error. */
static const struct synonym own[] = {
    {"MPIEXEC_TIMEOUT", "timeout"},
    {"MPIEXEC_UNIVERSE_SIZE", "usize"},
    {"MPIEXEC_PREFIX_DEFAULT", "label"},
    {"BROOD_RSH", "rsh"},
    {"BROOD_NO_FABRIC", "no-fabric"},
    {"BROOD_DVM", "dvm"},
    {0},
};

static const char *name_of(const struct settings *settings, const struct synonym *variable)
{
    return arena_printf(settings->arena, "$%s", variable->names);
}

bool env_options_read(struct settings *settings, struct error *error)
{
    mca_inherit(settings);
    for (const struct synonym *variable = of_hydra; variable->names; variable++) {
        const char *value = getenv(variable->names);
        if (value)
            synonym_inherit(variable, settings, name_of(settings, variable), value);
    }
    mapping_options_set_aside(settings);
    for (const struct synonym *variable = own; variable->names; variable++) {
        const char *value = getenv(variable->names);
        if (text_given(value) && synonym_applies(variable, settings) &&
            !synonym_apply(variable, settings, name_of(settings, variable), value, error))
            return false;
    }
    return true;
}
