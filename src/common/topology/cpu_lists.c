#include "topology/cpu_lists.h"

#include "base/containers.h"
#include "formats/idset.h"

enum numbering {
    LOGICAL_CORES,
    LOGICAL_THREADS,
    KERNEL_THREADS,
};

static uint32_t number_of(const struct cpu_table *table, uint32_t index, enum numbering numbering)
{
    if (numbering == LOGICAL_THREADS)
        return index;
    return numbering == LOGICAL_CORES ? table->cpus[index].core : table->cpus[index].number;
}

static struct cpu_list find_listed(struct arena *arena, const struct cpu_table *table,
                                   const char *text, enum numbering numbering)
{
    struct cpu_list list = {ARENA_ARRAY(arena, uint32_t, table->count)};
    struct idset set;
    struct error ignored;
    if (!idset_parse(arena, text, &set, &ignored))
        return list;
    for (const RankRange *range = set.ranges; range < set.ranges + set.count; range++) {
        for (uint32_t index = 0; index < table->count; index++) {
            uint32_t number = number_of(table, index, numbering);
            if (number >= range->first && number - range->first < range->count)
                list.indexes[list.count++] = index;
        }
    }
    return list;
}

struct cpu_list cpu_lists_of_cores(struct arena *arena, const struct cpu_table *table,
                                   const Mapping *mapping)
{
    return find_listed(arena, table, mapping->cores,
                       mapping->hwthreads_as_cpus ? LOGICAL_THREADS : LOGICAL_CORES);
}

struct cpu_list *cpu_lists_of_ranks(struct arena *arena, const struct cpu_table *table,
                                    const Mapping *mapping)
{
    struct cpu_list *lists = NULL;
    for (size_t i = 0; i < mapping->n_rank_cpus; i++) {
        struct cpu_list list = find_listed(arena, table, mapping->rank_cpus[i], KERNEL_THREADS);
        numbers_sort(list.indexes, list.count);
        if (list.count)
            arrput(lists, list);
    }
    return lists;
}
