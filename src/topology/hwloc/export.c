/* brood-topology FILE: writes this host's topology, with its devices, as hwloc's XML. It is a
 * program of its own because a scan of the devices can take long, and a daemon must not wait. */
#include <hwloc.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    /* hwloc finds PCI and network devices by itself. Its plugins take longer to load than that. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    hwloc_topology_t topology;
    if (argc != 2 || hwloc_topology_init(&topology) < 0)
        return EXIT_FAILURE;
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    int failed =
        hwloc_topology_load(topology) < 0 || hwloc_topology_export_xml(topology, argv[1], 0) < 0;
    hwloc_topology_destroy(topology);
    return failed;
}
