#include "model/variables.h"

#include <string.h>

#include "base/text.h"
#include "formats/gpu_list.h"
#include "model/quick_start.h"

/* A pattern is the start of an entry, so one that ends in = is a whole name. */
static bool matches(const char *entry, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*entry == *patterns[i] && strncmp(entry, patterns[i], strlen(patterns[i])) == 0)
            return true;
    return false;
}

bool variable_is_per_host(const char *entry)
{
    static const char *const patterns[] = {
        "HOSTNAME=",
        "HOST=",
        "DISPLAY=",
        "WAYLAND_DISPLAY=",
        "XAUTHORITY=",
        "SSH_CLIENT=",
        "SSH_CONNECTION=",
        "SSH_TTY=",
        "SSH_AUTH_SOCK=",
        "SSH_AGENT_PID=",
        "XDG_SESSION_",
        "XDG_RUNTIME_DIR=",
        "DBUS_SESSION_BUS_ADDRESS=",
        "KRB5CCNAME=",
        "SLURMD_NODENAME=",
        "SLURM_NODEID=",
        "SLURM_CPUS_ON_NODE=",
        "SLURM_GPUS_ON_NODE=",
        "SLURM_JOB_GPUS=",
        "SLURM_TOPOLOGY_ADDR",
        "SLURM_SHARDS_ON_NODE=",
        "PBS_NODENUM=",
        "PBS_VNODENUM=",
        "PBS_TASKNUM=",
        "LSB_BIND_CPU_LIST=",
        "SGE_BINDING=",
    };
    return matches(entry, patterns, COUNT_OF(patterns)) || variable_lists_gpus(entry) ||
           variable_is_per_step(entry);
}

bool variable_lists_gpus(const char *entry)
{
    for (char *const *name = gpu_variables; *name; name++)
        if (*entry == **name && text_starts_with(entry, *name) && entry[strlen(*name)] == '=')
            return true;
    return false;
}

bool variable_is_per_step(const char *entry)
{
    /* What Slurm's plugin for HPE Slingshot sets: the step's right to use the network. */
    static const char *const patterns[] = {"SLINGSHOT_", "FI_CXI_COLL_JOB_",
                                           "FI_CXI_COLL_MCAST_TOKEN="};
    return matches(entry, patterns, COUNT_OF(patterns));
}

bool variable_is_from_launcher(const char *entry)
{
    static const char *const users_own[] = {
        "PMIX_MCA_",   "PMIX_INSTALL_PREFIX=", "PMIX_PREFIX=",
        "PMIX_DEBUG=", "PMI_DEBUG=",           "OMPI_MCA_ess_base_stream_buffering="};
    static const char *const patterns[] = {
        "BROOD_RANK=",
        "BROOD_SIZE=",
        "BROOD_LOCAL_",
        "BROOD_JOB=",
        "BROOD_APP=",
        "BROOD_HOST=",
        "BROOD_SLOT=",
        "BROOD_GPUS=",
        "BROOD_NICS=",
        "BROOD_DVM=",
        "BROOD_INHERITED=",
        "PMIX_",
        "PMI_",
        "MPI_LOCALRANKID=",
        "MPI_LOCALNRANKS=",
        "MV2_COMM_WORLD_",
        "HYDRA_CONTROL_FD=",
        /* With these, Intel MPI would speak to Slurm's launcher. Its own ignores them too. */
        "I_MPI_PMI_LIBRARY=",
        "I_MPI_PMI=",
        "PRTE_LAUNCHED=",
        "OMPI_COMM_WORLD_",
        "OMPI_UNIVERSE_SIZE=",
        "OMPI_PARENT_PORT=",
        "OMPI_APP_CTX_NUM_PROCS=",
        "OMPI_NUM_APP_CTX=",
        "OMPI_FIRST_RANKS=",
        "OMPI_ARGV=",
        "OMPI_COMMAND=",
        "OMPI_FILE_LOCATION=",
        "OMPI_WORLD_",
        "OMPI_MCA_ess",
        "OMPI_MCA_pmix=",
        "OMPI_MCA_initial_wdir=",
        "OMPI_MCA_num_procs=",
        "OMPI_MCA_orte_ess_",
        "OMPI_MCA_orte_launch=",
        "OMPI_MCA_orte_hnp_uri=",
        "OMPI_MCA_orte_local_daemon_uri=",
        "OMPI_MCA_orte_app_num=",
        "OMPI_MCA_orte_num_nodes=",
        "OMPI_MCA_orte_jobfam_session_dir=",
        "OMPI_MCA_orte_top_session_dir=",
        (COMPONENT_PATH_VARIABLE "=" COMPONENT_PATH_START),
        (UCX_HOOKS_VARIABLE "=" UCX_HOOKS_OFF),
        "FLUX_TASK_",
        "FLUX_JOB_ID=",
        "FLUX_PMI_LIBRARY_PATH=",
        "SLURM_PROCID=",
        "SLURM_LOCALID=",
        "SLURM_GTIDS=",
        "SLURM_TASK_PID=",
        "SLURM_STEP",
        "SLURM_PMI",
        "SLURM_CPU_BIND",
        /* Intel MPI would take its map of ranks to hosts from this one, and not ask for ours. */
        "SLURM_TASKS_PER_NODE=",
    };
    return matches(entry, patterns, COUNT_OF(patterns)) &&
           !matches(entry, users_own, COUNT_OF(users_own));
}

bool variable_describes_daemon(const char *entry)
{
    static const char *const patterns[] = {
        "_=",
        "OLDPWD=",
        "SHLVL=",
        /* ssh sends these along from the command that started the DVM. */
        "LC_",
        /* The step has one task a host. An srun inside a rank would take these for its options. */
        "SLURM_NTASKS",
        "SLURM_NPROCS=",
        "SLURM_CPUS_PER_",
        "SLURM_GPUS=",
        "SLURM_GPUS_PER_",
        "SLURM_TRES_",
        "SLURM_DISTRIBUTION=",
        "SLURM_EXTERNAL_LAUNCHER=",
        "SLURM_KILL_BAD_EXIT=",
        "SLURM_MPI_TYPE=",
        "SLURM_NO_KILL=",
        "SLURM_OVERCOMMIT=",
        "SLURM_OVERLAP=",
        "SLURM_SRUN_COMM_",
        "SLURM_LAUNCH_NODE_IPADDR=",
        "SLURM_PRIO_PROCESS=",
        "SLURM_UMASK=",
        "SRUN_DEBUG=",
    };
    return matches(entry, patterns, COUNT_OF(patterns));
}

bool variable_misleads_pmix_server(const char *entry)
{
    static const char *const loading[] = {"LD_PRELOAD=", "LD_AUDIT=", "PMIX_"};
    static const char *const fixed[] = {"PMIX_MCA_mca_", "PMIX_MCA_ptl_"};
    static const char prefix[] = "PMIX_MCA_";
    if (!text_starts_with(entry, prefix))
        return matches(entry, loading, COUNT_OF(loading));
    const char *parameter = entry + strlen(prefix);
    /* A framework's bare name chooses among components, which another version may lack. */
    bool chooses = parameter[strcspn(parameter, "_=")] != '_';
    bool harmless = strstr(entry, "_verbose=") || strstr(entry, "_max_msg_size=");
    return chooses || (matches(entry, fixed, COUNT_OF(fixed)) && !harmless);
}

const char *variables_find(char *const *entries, size_t count, const char *name)
{
    size_t length = strcspn(name, "=");
    while (count-- > 0) {
        const char *entry = entries[count];
        if (*entry == *name && strncmp(entry, name, length) == 0 &&
            (entry[length] == '=' || !entry[length]))
            return entry;
    }
    return NULL;
}

const char *variable_value(const char *entry)
{
    const char *sign = entry ? strchr(entry, '=') : NULL;
    return sign ? sign + 1 : NULL;
}
