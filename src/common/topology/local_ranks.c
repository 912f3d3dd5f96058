#include "topology/local_ranks.h"

#include "formats/gpu_amount.h"
#include "model/layout.h"

struct local_ranks local_ranks_of(struct arena *arena, const Mapping *mapping, const Layout *layout,
                                  uint32_t host, const Gpus *gpus)
{
    struct local_ranks ranks = {mapping, layout_rank_count(layout, host),
                                layout_ranks_on_host(arena, layout, host)};
    if (gpu_amount_devices(mapping)) {
        ranks.gpus = gpus;
        ranks.gpu_indexes = layout_gpus_of(layout, mapping, host, 0);
    }
    return ranks;
}

struct rank_gpus local_ranks_gpus(const struct local_ranks *ranks, uint32_t local_rank)
{
    if (!ranks->gpus)
        return (struct rank_gpus){0};
    uint32_t count = gpu_amount_devices(ranks->mapping);
    return (struct rank_gpus){ranks->gpus, ranks->gpu_indexes + (size_t)local_rank * count, count};
}

bool local_ranks_have_placed_gpus(const struct local_ranks *ranks)
{
    for (uint32_t i = 0; ranks->gpus && i < ranks->count * gpu_amount_devices(ranks->mapping); i++)
        if (ranks->gpus->devices[ranks->gpu_indexes[i]]->near)
            return true;
    return false;
}

enum gpu_distance local_ranks_distance(const struct local_ranks *ranks, uint32_t local_rank,
                                       const struct cpu *cpu)
{
    struct rank_gpus held = local_ranks_gpus(ranks, local_rank);
    enum gpu_distance distance = FAR_FROM_GPU;
    for (uint32_t i = 0; i < held.count; i++) {
        const Gpu *gpu = held.gpus->devices[held.indexes[i]];
        if (cpu_is_in(cpu, gpu->near))
            return AT_GPU;
        if (cpu_is_in(cpu, gpu->package))
            distance = IN_ITS_PACKAGE;
    }
    return distance;
}
