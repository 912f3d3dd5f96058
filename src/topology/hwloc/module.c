/* The one user of libhwloc. It is a module, so that a launch which binds nothing does not load that
 * library, and so it calls nothing of brood's. */
#include <hwloc.h>
#include <stdlib.h>

#include "topology/cpu_table.h"

static uint32_t ancestor_number(hwloc_topology_t topology, hwloc_obj_t thread,
                                hwloc_obj_type_t type, uint32_t otherwise)
{
    hwloc_obj_t ancestor = hwloc_get_ancestor_obj_by_type(topology, type, thread);
    return ancestor ? ancestor->logical_index : otherwise;
}

/* The nearest memory. Of two kinds side by side, such as DRAM and HBM, the first stands for both.
 */
static uint32_t numa_number(hwloc_obj_t thread)
{
    hwloc_obj_t holder = thread;
    while (holder && !holder->memory_arity)
        holder = holder->parent;
    return holder ? holder->memory_first_child->logical_index : 0;
}

static bool fill_table(hwloc_topology_t topology, struct cpu_table *table)
{
    table->count = (uint32_t)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
    table->real = hwloc_topology_is_thissystem(topology);
    table->cpus = calloc(table->count, sizeof *table->cpus);
    for (uint32_t i = 0; table->cpus && i < table->count; i++) {
        hwloc_obj_t thread = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, i);
        table->cpus[i] = (struct cpu){
            .number = thread->os_index,
            .core = ancestor_number(topology, thread, HWLOC_OBJ_CORE, i),
            .numa = numa_number(thread),
            .package = ancestor_number(topology, thread, HWLOC_OBJ_PACKAGE, 0),
        };
    }
    return table->cpus != NULL;
}

static bool read_topology(struct cpu_table *table)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return false;
    /* Neither adds to the table. The x86 reader moves the process to each CPU in turn. */
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    bool ok = hwloc_topology_load(topology) == 0 && fill_table(topology, table);
    hwloc_topology_destroy(topology);
    return ok;
}

const struct hwloc_module brood_module = {read_topology};
