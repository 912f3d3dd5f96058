#include "cli/steering.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/environment.h"

struct synonym {
    const char *names;
    const char *option; /* one that takes no value is applied if the variable is true */
    setter *translate;  /* NULL if the option takes the value as it is */
};

static bool set_launch_component(const struct use *use)
{
    /* "isolated" promises that there is no other host, so nothing needs choosing. */
    if (text_equal(use->value, "isolated"))
        return true;
    const char *launcher = use->value;
    if (text_equal(launcher, "rsh") || (*launcher == '^' && strstr(launcher, "slurm")))
        launcher = "ssh";
    return *launcher == '^' || option_apply_named("launcher", use->settings, launcher, use->error);
}

/* Of a list such as "ssh : rsh", takes the first. */
static bool set_launch_agent(const struct use *use)
{
    size_t length = strcspn(use->value, ":");
    use->settings->rsh = arena_strndup(use->settings->arena, use->value, length);
    return true;
}

/* The entries of -x, with semicolons between them. */
static bool export_list(const struct use *use)
{
    struct use entry = *use;
    entry.field = &use->settings->variables;
    char *rest = arena_strdup(use->settings->arena, use->value);
    while ((entry.value = strtok_r(rest, ";", &rest))) {
        if (!export_variable(&entry))
            return false;
    }
    return true;
}

/* Of two rows for one option, the later wins. */
static const struct synonym variables[] = {
    {"MPIEXEC_TIMEOUT", "timeout"},
    {"MPIEXEC_UNIVERSE_SIZE", "usize"},
    {"MPIEXEC_PREFIX_DEFAULT", "label"},
    {"HYDRA_HOST_FILE", "default-hostfile"},
    {"I_MPI_HYDRA_HOST_FILE", "default-hostfile"},
    {"HYDRA_BOOTSTRAP", "launcher"},
    {"HYDRA_LAUNCHER", "launcher"},
    {"HYDRA_BOOTSTRAP_EXEC", "rsh"},
    {"HYDRA_LAUNCHER_EXEC", "rsh"},
    {"HYDRA_BINDING", "bind-to"},
    {"HYDRA_MAPPING", "map-by"},
    {"BROOD_RSH", "rsh"},
    {"BROOD_NO_FABRIC", "no-fabric"},
    {"BROOD_DVM", "dvm"},
};

static const struct synonym parameters[] = {
    {"rmaps_base_oversubscribe", "oversubscribe"},
    {"rmaps_base_no_oversubscribe", "no-oversubscribe"},
    {"rmaps_base_mapping_policy rmaps_default_mapping_policy", "map-by"},
    {"rmaps_base_ranking_policy rmaps_default_ranking_policy", "rank-by"},
    {"rmaps_base_display_map", "display-map"},
    {"hwloc_base_binding_policy hwloc_default_binding_policy", "bind-to"},
    {"hwloc_base_report_bindings", "report-bindings"},
    {"hwloc_base_use_hwthreads_as_cpus", "use-hwthread-cpus"},
    {"orte_default_hostfile prte_default_hostfile", "default-hostfile"},
    {"orte_tag_output", "tag-output"},
    {"orte_timestamp_output", "timestamp-output"},
    {"orte_execute_quiet", "quiet"},
    {"mca_base_env_list", "genv", export_list},
    {"plm", "launcher", set_launch_component},
    {"plm_rsh_agent plm_ssh_agent orte_rsh_agent", "rsh", set_launch_agent},
    {"plm_rsh_args plm_ssh_args", "rsh-options"},
};

/* These tune how Open MPI's daemons start and find each other, which brood does unaided. */
static const char needless_parameters[] =
    "plm_rsh_no_tree_spawn plm_ssh_no_tree_spawn plm_rsh_num_concurrent plm_ssh_num_concurrent "
    "plm_rsh_disable_qrsh plm_ssh_disable_qrsh prte_keep_fqdn_hostnames routed routed_radix "
    "oob_tcp_if_include oob_tcp_if_exclude prte_if_include prte_if_exclude";

static const char launcher_frameworks[] = "plm ras rmaps odls iof errmgr";

static bool apply_synonym(const struct synonym *synonym, struct settings *settings,
                          const char *value, struct error *error)
{
    if (synonym->translate)
        return synonym->translate(&(struct use){settings, .value = value, .error = error});
    const struct option *option = option_find(synonym->option, strlen(synonym->option), RUN);
    if (option->values)
        return option_apply(option, settings, value, NULL, error);
    static const char *const answers[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        if (strcasecmp(value, answers[i]) == 0)
            return i % 2 == 0 || option_apply(option, settings, NULL, NULL, error);
    }
    return FAIL(error, STATUS_USAGE, "expected 1 or 0, not '%.60s'", value);
}

static const struct synonym *find_parameter(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        if (names_hold(parameters[i].names, name, length))
            return &parameters[i];
    }
    return NULL;
}

/* `entry` is NAME=VALUE. A variable for an option that the command lacks is not meant for it. */
static bool apply_variable(const struct synonym *synonym, struct settings *settings,
                           const char *entry, struct error *error)
{
    int length = (int)strcspn(entry, "=");
    if (!entry[length] || !entry[length + 1] ||
        !option_find(synonym->option, strlen(synonym->option), settings->place) ||
        apply_synonym(synonym, settings, entry + length + 1, error))
        return true;
    error_prefix(error, "$%.*s", length, entry);
    return false;
}

bool steering_read_environment(struct settings *settings, struct error *error)
{
    for (char **entry = environ; *entry; entry++) {
        if (!text_starts_with(*entry, "OMPI_MCA_") && !text_starts_with(*entry, "PRTE_MCA_"))
            continue;
        const char *name = *entry + strlen("OMPI_MCA_");
        const struct synonym *synonym = find_parameter(name, strcspn(name, "="));
        if (synonym && !apply_variable(synonym, settings, *entry, error))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *name = variables[i].names, *value = getenv(name);
        if (value && !apply_variable(&variables[i], settings,
                                     arena_printf(settings->arena, "%s=%s", name, value), error))
            return false;
    }
    return true;
}

bool set_launcher_mca(const struct use *use)
{
    const char *name = use->value;
    const struct synonym *synonym = find_parameter(name, strlen(name));
    if (names_hold(needless_parameters, name, strlen(name)))
        return true;
    if (!synonym || !option_find(synonym->option, strlen(synonym->option), use->settings->place))
        return FAIL(use->error, STATUS_USAGE,
                    "%s steers Open MPI's own launcher, and is not supported here", name);
    if (apply_synonym(synonym, use->settings, use->second, use->error))
        return true;
    error_prefix(use->error, "%s", name);
    return false;
}

bool set_mca(const struct use *use)
{
    const char *name = use->value;
    if (find_parameter(name, strlen(name)) ||
        names_hold(launcher_frameworks, name, strcspn(name, "_")))
        return set_launcher_mca(use);
    return environment_assign(use->settings, "OMPI_MCA_", name, use->second, use->error);
}

bool set_pmix_mca(const struct use *use)
{
    return environment_assign(use->settings, "PMIX_MCA_", use->value, use->second, use->error);
}
