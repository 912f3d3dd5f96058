#include "topology/cpu_table.h"

#include "base/install.h"
#include "topology/cpu_mask.h"

static void keep_usable(struct cpu_table *table)
{
    struct cpu_mask mask = cpu_mask_of_process();
    uint32_t kept = 0;
    for (uint32_t i = 0; i < table->count; i++)
        if (CPU_ISSET_S(table->cpus[i].number, sizeof mask, mask.sets))
            table->cpus[kept++] = table->cpus[i];
    table->count = kept;
}

const struct cpu_table *cpu_table_of_this_host(struct error *error)
{
    static struct cpu_table table;
    if (table.cpus)
        return &table;
    const struct hwloc_module *module = module_load("topology", error);
    if (!module)
        return NULL;
    if (!module->read(&table)) {
        error_set(error, STATUS_RUNTIME, "hwloc cannot read the topology: %m");
        return NULL;
    }
    if (table.real)
        keep_usable(&table);
    return &table;
}

uint32_t cpu_object(const struct cpu *cpu, Level level)
{
    switch (level) {
    case LEVEL__HWTHREAD:
        return cpu->number;
    case LEVEL__CORE:
        return cpu->core;
    case LEVEL__NUMA:
        return cpu->numa;
    case LEVEL__PACKAGE:
        return cpu->package;
    default:
        return 0;
    }
}

uint32_t cpu_table_object_end(const struct cpu_table *table, uint32_t index, Level level)
{
    uint32_t object = cpu_object(&table->cpus[index], level);
    while (index < table->count && cpu_object(&table->cpus[index], level) == object)
        index++;
    return index;
}

static uint32_t count_objects(const struct cpu_table *table, Level level)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < table->count; i = cpu_table_object_end(table, i, level))
        count++;
    return count;
}

Shape cpu_table_shape(const struct cpu_table *table)
{
    return *PB(shape, .threads = table->count, .cores = count_objects(table, LEVEL__CORE),
               .numas = count_objects(table, LEVEL__NUMA),
               .packages = count_objects(table, LEVEL__PACKAGE));
}
