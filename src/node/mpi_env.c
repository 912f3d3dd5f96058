/* What the MPI libraries must be told through the environment. A setting of the user's stands. */
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "node/env.h"
#include "node/pmix_host.h"
#include "process/scratch.h"
#include "tree/self.h"

/* What PMIx_server_setup_fork() would set, so that a job can start before libpmix is loaded. */
static void point_at_pmix(struct env *env)
{
    static const char *const uri_names[] = {"PMIX_SERVER_URI41", "PMIX_SERVER_URI4",
                                            "PMIX_SERVER_URI3", "PMIX_SERVER_URI2",
                                            "PMIX_SERVER_URI21"};
    for (size_t i = 0; i < COUNT_OF(uri_names); i++)
        env_preset(env, uri_names[i], pmix_host_uri());
    env_preset(env, "PMIX_SECURITY_MODE", "native");
    env_preset(env, "PMIX_GDS_MODULE", "hash");
    env_preset(env, "PMIX_BFROP_BUFFER_TYPE", "PMIX_BFROP_BUFFER_NON_DESC");
    env_preset(env, "PMIX_HOSTNAME", self.host);
    env_preset(env, "PMIX_VERSION", BROOD_PMIX_VERSION);
    env_preset(env, "PMIX_SERVER_TMPDIR", scratch_folder());
    env_preset(env, "PMIX_SYSTEM_TMPDIR", scratch_folder());
}

/* Segments in the job's own folder go with it however the ranks end. */
static void confine_shared_memory(struct env *env, const struct local_job *job)
{
    static const char *const names[] = {
        "OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory",
        "OMPI_MCA_osc_sm_backing_directory", "OMPI_MCA_osc_rdma_backing_directory"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = env_get(env, names[i]);
        if (!value || text_starts_with(value, "/dev/shm/brood-")) /* an enclosing job's */
            env_set(env, names[i], "%s/%u", scratch_shm_folder(), job->id);
    }
}

static bool is_up_and_no_loopback(struct ifreq interface)
{
    return ioctl(pmix_host_socket(), SIOCGIFFLAGS, &interface) == 0 &&
           (interface.ifr_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP;
}

static bool has_only_loopback(void)
{
    struct ifreq interfaces[16];
    struct ifconf list = {.ifc_len = sizeof interfaces, .ifc_req = interfaces};
    if (ioctl(pmix_host_socket(), SIOCGIFCONF, &list) < 0)
        return false;
    for (size_t i = 0; i < (size_t)list.ifc_len / sizeof *interfaces; i++)
        if (is_up_and_no_loopback(interfaces[i]))
            return false;
    return true;
}

static void set_up_open_mpi(struct env *env, const struct local_job *job)
{
    /* Without this, Open MPI 4 runs as so many singletons. */
    env_preset(env, "OMPI_MCA_schizo", "ompi");
    /* Binding is brood's, also when it leaves ranks unbound. */
    env_preset(env, "OMPI_MCA_orte_bound_at_launch", "1");
    /* One key for the DVM, so that any two of its jobs can connect. */
    env_preset(env, "OMPI_MCA_orte_precondition_transports", self.dvm->transport_key);
    confine_shared_memory(env, job);
    /* Parent and child talk over TCP even on one host, and Open MPI passes over loopback. */
    if (has_only_loopback() && !env_get(env, "OMPI_MCA_btl_tcp_if_exclude"))
        env_preset(env, "OMPI_MCA_btl_tcp_if_include", "lo");
    /* Open MPI 5 asks the kernel for routes, and finds none to its own host's IPv6 address. */
    if (self.dvm->simulated || !job->launch->spans_hosts)
        env_preset(env, "OMPI_MCA_reachable", "weighted");
}

/* A rank that spins while it waits keeps the rank that it waits for off the core. */
static void yield_when_idle(struct env *env)
{
    env_preset(env, "OMPI_MCA_mpi_yield_when_idle", "1");
    env_preset(env, "MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1");
    env_preset(env, "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "64");
    /* Not I_MPI_WAIT_MODE, which also changes the transport. */
    env_preset(env, "I_MPI_THREAD_YIELD", "2");
}

/* Components that load, probe and sleep for up to 1.5 s on a machine without their hardware. */
static void switch_off_fabrics(struct env *env)
{
    env_preset(env, "OMPI_MCA_mtl", "^ofi,psm,psm2");
    env_preset(env, "OMPI_MCA_btl", "^ofi,uct,openib,usnic");
    env_preset(env, "OMPI_MCA_pml", "^ucx");
    env_preset(env, "OMPI_MCA_osc", "^ucx,pt2pt");
    env_preset(env, "UCX_MEM_EVENTS", "no");
}

void mpi_env_add(struct env *env, const struct local_job *job)
{
    point_at_pmix(env);
    set_up_open_mpi(env, job);
    /* MPICH 5 aborts if it finds both PMI and PMIx and has not been told which to use. */
    env_preset(env, "MPIR_CVAR_PMI_VERSION", "1");
    /* A library whose world is on one host would leave out the device that reaches its children. */
    if (job->launch->spans_hosts) {
        env_preset(env, "PSM2_DEVICES", "self,shm,hfi");
        env_preset(env, "PSM_DEVICES", "self,shm,ipath");
    }
    if (job->oversubscribed)
        yield_when_idle(env);
    if (job->context->no_fabric)
        switch_off_fabrics(env);
}
