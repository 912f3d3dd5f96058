#include "model/layout.h"

#include <string.h>

#include "base/containers.h"
#include "formats/gpu_amount.h"
#include "formats/hostlist.h"
#include "formats/multi_prog.h"
#include "model/runs.h"

uint32_t layout_daemon(const Layout *layout, size_t host)
{
    return runs_at(RUNS(layout, daemon_runs, 1), (uint32_t)host);
}

uint32_t layout_rank_count(const Layout *layout, size_t host)
{
    return runs_at(RUNS(layout, rank_count_runs, 0), (uint32_t)host);
}

uint32_t layout_slots(const Layout *layout, size_t host)
{
    return runs_at(RUNS(layout, slot_runs, 0), (uint32_t)host);
}

char *layout_host_name(struct arena *arena, const Layout *layout, size_t host)
{
    struct runs runs = RUNS(layout, name_runs, 0);
    return hostlist_name_after(arena, (char *)layout->names.data + runs_at(runs, (uint32_t)host),
                               (uint32_t)host - runs_start_of(runs, (uint32_t)host));
}

const char **layout_host_names(struct arena *arena, const Layout *layout)
{
    const char **names = ARENA_ARRAY(arena, const char *, layout->n_hosts);
    for (size_t i = 0; i < layout->n_hosts; i++)
        names[i] = layout_host_name(arena, layout, i);
    return names;
}

bool layout_same_hosts(const Layout *a, const Layout *b)
{
    return a->n_hosts == b->n_hosts && a->n_daemon_runs == b->n_daemon_runs &&
           memcmp(a->daemon_runs, b->daemon_runs, a->n_daemon_runs * sizeof *a->daemon_runs) == 0;
}

/* The ranks of one pass over the block's hosts. */
static uint32_t round_size(const Block *block)
{
    return block->hosts * block->ranks_each;
}

uint32_t *layout_host_of_ranks(struct arena *arena, const Layout *layout)
{
    uint32_t *hosts = ARENA_ARRAY(arena, uint32_t, layout->size), *next = hosts;
    for (size_t i = 0; i < layout->n_blocks; i++) {
        const Block *block = layout->blocks[i];
        for (uint32_t step = 0; step < block->hosts * block->repeat; step++)
            for (uint32_t rank = 0; rank < block->ranks_each; rank++)
                *next++ = block->first_host + step % block->hosts;
    }
    return hosts;
}

int layout_find_daemon(const Layout *layout, uint32_t daemon)
{
    return runs_find(RUNS(layout, daemon_runs, 1), layout->n_hosts, daemon);
}

uint32_t *layout_ranks_on_host(struct arena *arena, const Layout *layout, uint32_t host)
{
    uint32_t *ranks = ARENA_ARRAY(arena, uint32_t, layout_rank_count(layout, host)), *next = ranks;
    uint32_t start = 0;
    for (size_t i = 0; i < layout->n_blocks; i++) {
        const Block *block = layout->blocks[i];
        bool has_host = host >= block->first_host && host - block->first_host < block->hosts;
        for (uint32_t round = 0; has_host && round < block->repeat; round++) {
            uint32_t first =
                start + round * round_size(block) + (host - block->first_host) * block->ranks_each;
            for (uint32_t rank = first; rank < first + block->ranks_each; rank++)
                *next++ = rank;
        }
        start += block->repeat * round_size(block);
    }
    return ranks;
}

uint32_t layout_host_of(const Layout *layout, uint32_t rank)
{
    Block *const *block = layout->blocks;
    for (; rank >= (*block)->repeat * round_size(*block); block++)
        rank -= (*block)->repeat * round_size(*block);
    return (*block)->first_host + rank / (*block)->ranks_each % (*block)->hosts;
}

uint32_t layout_daemon_of(const Layout *layout, uint32_t rank)
{
    return layout_daemon(layout, layout_host_of(layout, rank));
}

const uint8_t *layout_gpus_of(const Layout *layout, const Mapping *mapping, uint32_t host,
                              uint32_t local_rank)
{
    return layout->gpus.data + runs_at(RUNS(layout, gpu_runs, 0), host) +
           (size_t)local_rank * gpu_amount_devices(mapping);
}

int32_t layout_declared_gpus(const Layout *layout, uint32_t host)
{
    return (int32_t)runs_at(RUNS(layout, declared_gpu_runs, 0), host);
}

static int compare_to_span(const void *key, const void *item)
{
    uint32_t rank = *(const uint32_t *)key;
    const AppSpan *span = *(AppSpan *const *)item;
    return rank < span->first ? -1 : rank - span->first >= span->count;
}

const AppSpan *layout_span_of(const Layout *layout, uint32_t rank)
{
    AppSpan *const *found =
        bsearch(&rank, layout->spans, layout->n_spans, sizeof(AppSpan *), compare_to_span);
    return found ? *found : NULL;
}

static bool tool_has_rank(const Tool *tool, uint32_t rank)
{
    for (size_t i = 0; i < tool->n_ranks; i++)
        if (rank >= tool->ranks[i]->first && rank - tool->ranks[i]->first < tool->ranks[i]->count)
            return true;
    return !tool->n_ranks;
}

static const Tool *tool_of(const JobSpec *spec, uint32_t rank)
{
    static const Tool none = TOOL__INIT;
    for (size_t i = 0; i < spec->n_tools; i++)
        if (tool_has_rank(spec->tools[i], rank))
            return spec->tools[i];
    return &none;
}

char **layout_argv(struct arena *arena, const JobSpec *spec, const Layout *layout, uint32_t rank)
{
    const AppSpan *span = layout_span_of(layout, rank);
    const App *app = spec->apps[span->app];
    uint32_t offset = app->rest ? 0 : span->offset + (rank - span->first);
    const Tool *tool = tool_of(spec, rank);
    char **argv = ARENA_ARRAY(arena, char *, spec->n_agent + tool->n_argv + app->n_argv + 1);
    char **next = argv;
    for (size_t i = 0; i < spec->n_agent; i++)
        *next++ = spec->agent[i];
    for (size_t i = 0; i < tool->n_argv; i++)
        *next++ = tool->argv[i];
    for (size_t i = 0; i < app->n_argv; i++)
        *next++ = spec->multi_prog ? multi_prog_substitute(arena, app->argv[i], rank, offset)
                                   : app->argv[i];
    return argv;
}

char *layout_pmi_mapping(struct arena *arena, const Layout *layout, size_t longest)
{
    char *text = NULL;
    text_append(&text, "(vector");
    for (size_t i = 0; i < layout->n_blocks; i++) {
        const Block *block = layout->blocks[i];
        for (uint32_t round = 0; round < block->repeat && arrlenu(text) <= longest; round++)
            text_append(&text, ",(%u,%u,%u)", block->first_host, block->hosts, block->ranks_each);
    }
    text_append(&text, ")");
    char *mapping = arrlenu(text) <= longest ? arena_strdup(arena, text) : NULL;
    arrfree(text);
    return mapping;
}

char *layout_host_summary(struct arena *arena, const Layout *layout)
{
    struct arena scratch = {0};
    char *summary = hostlist_compress(arena, layout_host_names(&scratch, layout), layout->n_hosts);
    arena_clear(&scratch);
    return summary;
}
