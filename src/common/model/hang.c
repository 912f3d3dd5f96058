#include "model/hang.h"

#include <string.h>

#include "base/text.h"
#include "formats/hostlist.h"
#include "formats/idset.h"
#include "model/layout.h"

static char *name_ranks(struct arena *arena, const Layout *layout, const bool *chosen)
{
    const uint32_t *host_of = layout_host_of_ranks(arena, layout);
    uint32_t *ranks = ARENA_ARRAY(arena, uint32_t, layout->size);
    const char **names = layout_host_names(arena, layout);
    const char **hosts = ARENA_ARRAY(arena, const char *, layout->n_hosts);
    size_t rank_count = 0, host_count = 0;
    for (uint32_t rank = 0; rank < layout->size; rank++) {
        if (!chosen[rank])
            continue;
        ranks[rank_count++] = rank;
        hosts[host_of[rank]] = names[host_of[rank]];
    }
    for (size_t i = 0; i < layout->n_hosts; i++)
        if (hosts[i])
            hosts[host_count++] = hosts[i];
    if (!rank_count)
        return NULL;
    return arena_printf(arena, "rank%s %s on %s %s", text_plural(rank_count),
                        idset_format(arena, ranks, rank_count),
                        hostlist_compress(arena, hosts, host_count),
                        rank_count == 1 ? "has" : "have");
}

static void mark(const struct observation *seen, Proc *const *procs, size_t count, bool value,
                 bool *chosen)
{
    for (size_t i = 0; i < count; i++) {
        if (procs[i]->job != seen->job)
            continue;
        if (procs[i]->rank == EVERY_RANK)
            memset(chosen, value, seen->layout->size);
        else if (procs[i]->rank < seen->layout->size)
            chosen[procs[i]->rank] = value;
    }
}

/* Whether it is the first report of a collective that has members in the job. */
static bool opens_collective(const struct observation *seen, size_t index)
{
    const Fence *fence = seen->collectives[index]->fence;
    bool concerned = false;
    for (size_t i = 0; i < fence->n_members; i++)
        concerned |= fence->members[i]->job == seen->job;
    for (size_t i = 0; concerned && i < index; i++)
        concerned = !text_equal(seen->collectives[i]->fence->key, fence->key);
    return concerned;
}

/* For each rank of the job, whether the collective still waits for it. */
static bool *find_missing(struct arena *arena, const struct observation *seen, const Fence *fence)
{
    bool *missing = ARENA_ARRAY(arena, bool, seen->layout->size);
    mark(seen, fence->members, fence->n_members, true, missing);
    for (size_t i = 0; i < seen->collective_count; i++) {
        const Waiting *report = seen->collectives[i];
        if (text_equal(report->fence->key, fence->key))
            mark(seen, report->arrived, report->n_arrived, false, missing);
    }
    return missing;
}

static char *explain_init(struct arena *arena, const struct observation *seen)
{
    bool *missing = ARENA_ARRAY(arena, bool, seen->layout->size);
    bool somebody_waits = seen->parent_waits;
    for (size_t i = 0; i < seen->rank_count; i++) {
        const RankInfo *rank = seen->ranks[i];
        missing[rank->rank] = rank->stage == STAGE__BEFORE_INIT;
        somebody_waits |= rank->stage == STAGE__IN_PMI || rank->stage == STAGE__IN_PMIX;
    }
    const char *who = somebody_waits ? name_ranks(arena, seen->layout, missing) : NULL;
    return who ? arena_printf(arena, "%s not reached MPI_Init", who) : NULL;
}

static const char *name_collective(FenceKind kind)
{
    if (kind == FENCE_KIND__CONNECT)
        return "a connect";
    if (kind == FENCE_KIND__GROUP_CONSTRUCT || kind == FENCE_KIND__GROUP_DESTRUCT)
        return "a collective of a PMIx group";
    return kind == FENCE_KIND__DISCONNECT ? "a disconnect" : "a fence";
}

char *hang_explain(struct arena *arena, const struct observation *seen)
{
    char *text = explain_init(arena, seen);
    for (size_t i = 0; !text && i < seen->collective_count; i++) {
        if (!opens_collective(seen, i))
            continue;
        const Fence *fence = seen->collectives[i]->fence;
        const char *who = name_ranks(arena, seen->layout, find_missing(arena, seen, fence));
        if (who)
            text = arena_printf(arena, "%s not reached %s that others wait in", who,
                                name_collective(fence->kind));
    }
    return text;
}

const RankInfo *hang_find_exited_before_init(const struct observation *seen)
{
    struct arena arena = {0};
    const RankInfo *exited = NULL;
    for (size_t i = 0; !exited && i < seen->collective_count; i++) {
        if (!opens_collective(seen, i))
            continue;
        const bool *missing = find_missing(&arena, seen, seen->collectives[i]->fence);
        for (size_t r = 0; !exited && r < seen->rank_count; r++) {
            const RankInfo *rank = seen->ranks[r];
            if (rank->exited && rank->stage == STAGE__BEFORE_INIT && missing[rank->rank])
                exited = rank;
        }
    }
    arena_clear(&arena);
    return exited;
}
