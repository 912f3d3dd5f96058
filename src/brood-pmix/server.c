#include "brood-pmix/server.h"

#include <hwloc.h>
#include <pmix.h>
#include <stdlib.h>

#include "brood-pmix/uplink.h"
#include "brood-pmix/values.h"
#include "topology/devices.h"

static hwloc_topology_t host_topology;

static void set_environment(void)
{
    /* libpmix enables the security module `none` only if the setting contains that word. This value
     * does, and excludes no module. accept.c refuses other users, whichever module a client uses.
     */
    setenv("PMIX_MCA_psec", "^nonesuch", true);
    /* stores.c serves the clients that read another. */
    setenv("PMIX_MCA_gds", "hash", true);
    /* No output passes through libpmix's cache, for which 0 would mean no limit. */
    setenv("PMIX_MCA_pmix_max_iof_cache", "1", true);
    /* hwloc's plugins find only devices, and take milliseconds to load. */
    setenv("HWLOC_PLUGINS_PATH", "", true);
}

/* Without devices, which take most of the time. */
static hwloc_topology_t load_topology(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) < 0 || hwloc_topology_load(topology) < 0)
        die("cannot read this host's topology: %m");
    return topology;
}

void server_start(pmix_server_module_t *module)
{
    set_environment();
    host_topology = load_topology();
    pmix_topology_t topology = {.source = "hwloc", .topology = host_topology};
    /* Tools are served without PMIX_SERVER_TOOL_SUPPORT, which only writes rendezvous files. */
    pmix_info_t infos[] = {
        INFO_TEXT(PMIX_SERVER_NSPACE, setup->server_nspace),
        INFO_RANK(PMIX_SERVER_RANK, setup->daemon),
        INFO_TEXT(PMIX_HOSTNAME, setup->host),
        INFO_BOOL(PMIX_HOSTNAME_KEEP_FQDN, true),
        INFO_TEXT(PMIX_SERVER_TMPDIR, setup->folder),
        INFO_TEXT(PMIX_SYSTEM_TMPDIR, setup->folder),
        INFO_BOOL(PMIX_IOF_LOCAL_OUTPUT, false),
        INFO(PMIX_TOPOLOGY2, PMIX_TOPO, topo, &topology),
        /* Open MPI picks a network card by the devices in its topology, so it then loads its own.
         */
        INFO_BOOL(PMIX_SERVER_SHARE_TOPOLOGY, setup->no_fabric || !devices_include_fabric()),
    };
    pmix_status_t status = PMIx_server_init(module, infos, COUNT_OF(infos));
    if (status != PMIX_SUCCESS)
        die("cannot start the PMIx server: %s", PMIx_Error_string(status));
}

char *server_own_cpus(void)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    char *list = NULL;
    if (hwloc_get_cpubind(host_topology, cpus, HWLOC_CPUBIND_THREAD) == 0)
        hwloc_bitmap_list_asprintf(&list, cpus);
    hwloc_bitmap_free(cpus);
    return list;
}
