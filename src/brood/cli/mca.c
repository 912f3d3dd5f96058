#include "cli/mca.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/environment.h"
#include "cli/host_options.h"
#include "cli/launch_agent.h"
#include "cli/runtime_options.h"
#include "formats/mca_file.h"

static bool set_launch_component(const struct use *use)
{
    /* "isolated" promises that there is no other host, so nothing needs choosing. */
    if (text_equal(use->value, "isolated"))
        return true;
    const char *launcher =
        arena_strndup(use->settings->arena, use->value, strcspn(use->value, ","));
    if (text_equal(launcher, "rsh") || (*launcher == '^' && strstr(use->value, "slurm")))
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

static bool avoid_qrsh(const struct use *use)
{
    bool yes;
    return boolean_parse(use->value, &yes, use->error) &&
           (!yes || !getenv("PE_HOSTFILE") ||
            option_apply_named("launcher", use->settings, "ssh", use->error));
}

static bool set_list_delimiter(const struct use *use)
{
    use->settings->list_delimiter = use->value;
    return true;
}

/* The entries of -x, with semicolons between them. */
static bool export_list(const struct use *use)
{
    const char *delimiter = use->settings->list_delimiter;
    struct use entry = *use;
    entry.field = &use->settings->variables;
    char *rest = arena_strdup(use->settings->arena, use->value);
    while ((entry.value = strtok_r(rest, delimiter ? delimiter : ";", &rest))) {
        if (!export_variable(&entry))
            return false;
    }
    return true;
}

static bool set_slots_override(const struct use *use)
{
    bool yes;
    if (!boolean_parse(use->value, &yes, use->error))
        return false;
    use->settings->default_slots.overrides = yes;
    return true;
}

static bool refuse_parameter(const struct use *use)
{
    return FAIL(use->error, STATUS_USAGE, "it steers Open MPI's own launcher");
}

static const struct synonym parameters[] = {
    {"rmaps_base_oversubscribe", "oversubscribe"},
    {"rmaps_base_no_oversubscribe", "no-oversubscribe"},
    {"rmaps_base_no_schedule_local", "nolocal"},
    {"rmaps_base_mapping_policy rmaps_base_schedule_policy rmaps_default_mapping_policy mapby "
     "map_by",
     "map-by"},
    {"rmaps_base_ranking_policy rmaps_default_ranking_policy rankby rank_by", "rank-by"},
    {"rmaps_base_bycore", "bycore"},
    {"rmaps_base_byslot", "byslot"},
    {"rmaps_base_bynode", "bynode"},
    {"rmaps_base_pernode rmaps_ppr_pernode", "pernode"},
    {"rmaps_base_n_pernode rmaps_ppr_n_pernode", "ppn"},
    {"rmaps_base_n_persocket rmaps_ppr_n_persocket", "npersocket"},
    {"rmaps_base_pattern rmaps_ppr_pattern", "ppr"},
    {"rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", "cpus-per-rank"},
    {"rmaps_base_display_map rmaps_base_display_devel_map ras_base_display_alloc "
     "orte_display_alloc",
     "display-map"},
    {"hwloc_base_binding_policy hwloc_default_binding_policy bindto bind_to", "bind-to"},
    {"hwloc_base_bind_to_core", "bind-to-core"},
    {"hwloc_base_bind_to_socket", "bind-to-socket"},
    {"hwloc_base_cpu_list hwloc_base_cpu_set hwloc_base_slot_list hwloc_default_cpu_list",
     "cpu-set"},
    {"hwloc_base_report_bindings orte_report_bindings", "report-bindings"},
    {"hwloc_base_use_hwthreads_as_cpus", "use-hwthread-cpus"},
    {"orte_default_hostfile prte_default_hostfile", "default-hostfile"},
    {"orte_default_dash_host prte_default_dash_host", "default-hostfile", set_default_hosts},
    {"orte_set_default_slots prte_set_default_slots", "host", set_default_slots},
    {"prte_set_default_slots_override", "host", set_slots_override},
    {"ras", "rmk"},
    {"orte_tag_output", "tag-output"},
    {"orte_timestamp_output", "timestamp-output"},
    {"iof_base_redirect_app_stderr_to_stdout", "merge-stderr"},
    {"orte_execute_quiet prte_execute_quiet", "quiet"},
    {"display", "display"},
    {"rtos runtime_options", "runtime-options"},
    {"orte_do_not_launch", "dry-run"},
    {"orte_startup_timeout", "start-timeout"},
    {"orte_abort_on_non_zero_status state_base_error_non_zero_exit", "keep-going",
     set_ends_on_error},
    {"odls_base_sigkill_timeout", "grace"},
    {"orte_fork_agent odls_base_exec_agent", "exec-agent"},
    {"ess_base_forward_signals ess_hnp_forward_signals", "forward-signals"},
    {"orte_tmpdir_base orte_local_tmpdir_base orte_remote_tmpdir_base prte_tmpdir_base "
     "prte_local_tmpdir_base prte_remote_tmpdir_base",
     "tmpdir"},
    {"mca_base_env_list_delimiter", "genv", set_list_delimiter},
    {"mca_base_env_list", "genv", export_list},
    {"plm", "launcher", set_launch_component},
    {"plm_rsh_disable_qrsh plm_ssh_disable_qrsh plm_rsh_force_rsh plm_ssh_force_ssh", "launcher",
     avoid_qrsh},
    {"plm_rsh_agent plm_ssh_agent orte_rsh_agent prte_ssh_agent", "rsh", set_launch_agent},
    {"plm_rsh_args plm_ssh_args", "rsh-options"},
    {"plm_slurm_args", "rsh-options", set_srun_options},

    {"orte_debug orte_debug_daemons orte_debug_daemons_file orte_leave_session_attached",
     "debug-daemons"},
    {"orte_report_launch_progress state_base_show_launch_progress", "show-progress"},
    {"oob_tcp_static_ipv4_ports oob_tcp_dynamic_ipv4_ports prte_static_ipv4_ports "
     "prte_dynamic_ipv4_ports",
     .reason = "brood's daemons listen on ports that the kernel chooses"},
    {"orte_rankfile rmaps_rank_file_path", "rankfile"},
    {"orte_xml_output orte_xml_file", "xml"},
    {"orte_xterm", "xterm"},
    {"orte_launch_agent prte_launch_agent", "launch-agent"},
    {"orte_enable_recovery state_base_recoverable", "enable-recovery"},
    {"orte_max_restarts state_base_continuous state_base_autorestart state_base_max_restarts",
     "max-restarts"},
    {"orte_report_child_jobs_separately prte_report_child_jobs_separately",
     "report-child-jobs-separately"},
    {"orte_max_vm_size prte_max_vm_size", "max-vm-size"},
    {"orte_allocation_required prte_allocation_required orte_allowed_exit_without_sync "
     "prte_allowed_exit_without_sync orte_daemon_cores prte_daemon_cores hwloc_base_topo_file "
     "hwloc_use_topo_file hwloc_default_mem_alloc_policy",
     .reason = "brood has nothing like it"},
    {0},
};

/* These tune how Open MPI's daemons start and find each other, which brood does unaided. */
static const char needless_parameters[] =
    "plm_rsh_no_tree_spawn plm_ssh_no_tree_spawn plm_rsh_num_concurrent plm_ssh_num_concurrent "
    "plm_rsh_daemonize_qrsh plm_rsh_disable_llspawn "
    "plm_rsh_assume_same_shell plm_ssh_assume_same_shell plm_rsh_pass_environ_mca_params "
    "plm_ssh_pass_environ_mca_params plm_rsh_pass_libpath plm_ssh_pass_libpath plm_slurm_warning "
    "ras_base_launch_orted_on_hn odls_base_max_threads odls_base_num_threads odls_base_cutoff "
    "iof_base_output_limit prte_keep_fqdn_hostnames prte_do_not_resolve prte_strip_prefix "
    "prte_hetero_nodes prte_fwd_environment prte_silence_shared_fs routed routed_radix "
    "rml_base_radix "
    "oob_tcp_if_include oob_tcp_if_exclude prte_if_include prte_if_exclude";

static const char launcher_frameworks[] = "plm ras rmaps odls iof errmgr";

static bool is_needless(const char *name, size_t length)
{
    return names_hold(needless_parameters, name, length);
}

static bool is_verbosity(const char *name, size_t length)
{
    static const char ending[] = "_verbose";
    size_t ending_length = strlen(ending);
    return length > ending_length &&
           memcmp(name + length - ending_length, ending, ending_length) == 0;
}

static const struct synonym verbosity = {"", "debug-daemons"};
static const struct synonym unknown = {"", "n", refuse_parameter};

const struct synonym *mca_find(const char *name, size_t length)
{
    const struct synonym *synonym = synonym_find(parameters, name, length);
    if (synonym || !names_hold(launcher_frameworks, name, strcspn(name, "_=")) ||
        is_needless(name, length))
        return synonym;
    return is_verbosity(name, length) ? &verbosity : &unknown;
}

bool set_launcher_mca(const struct use *use)
{
    const char *name = use->value;
    const struct synonym *synonym = mca_find(name, strlen(name));
    if (is_needless(name, strlen(name)))
        return true;
    if (!synonym && is_verbosity(name, strlen(name)))
        synonym = &verbosity;
    if (!synonym || synonym == &unknown || !synonym_applies(synonym, use->settings))
        return FAIL(use->error, STATUS_USAGE,
                    "%s steers Open MPI's own launcher, and is not supported here", name);
    return synonym_apply(synonym, use->settings, name, use->second, use->error);
}

bool set_mca(const struct use *use)
{
    const char *name = use->value;
    if (mca_find(name, strlen(name)) || names_hold(launcher_frameworks, name, strcspn(name, "_")))
        return set_launcher_mca(use);
    return environment_assign(use->settings, "OMPI_MCA_", name, use->second, use->error);
}

bool set_pmix_mca(const struct use *use)
{
    return environment_assign(use->settings, "PMIX_MCA_", use->value, use->second, use->error);
}

static bool take_tune_line(const struct use *use, char *text)
{
    struct settings *settings = use->settings;
    struct mca_line line;
    bool ok = mca_line_parse(settings->arena, text, &line, use->error);
    for (size_t i = 0; ok && i < line.n_entries; i++) {
        const struct mca_entry *entry = &line.entries[i];
        ok = entry->name
                 ? set_mca(&(struct use){settings, NULL, entry->name, entry->value, use->error})
                 : export_variable(&(struct use){settings, &settings->variables, entry->value, NULL,
                                                 use->error});
    }
    return ok;
}

bool read_tune_files(const struct use *use)
{
    char *rest = arena_strdup(use->settings->arena, use->value);
    while (rest) {
        struct lines lines;
        if (!lines_read(use->settings->arena, &lines, strsep(&rest, ","), use->error))
            return false;
        for (char *text; (text = lines_next(&lines));)
            if (!take_tune_line(use, text))
                return lines_blame(lines.file, lines.number, use->error);
    }
    return true;
}
