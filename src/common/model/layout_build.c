#include "model/layout_build.h"

#include "base/containers.h"
#include "base/text.h"
#include "formats/hostlist.h"
#include "formats/mapping.h"
#include "model/gpu_choice.h"
#include "model/runs.h"

/* How many ranks in a row a host gets before the next host gets any. */
static uint32_t run_length(const Mapping *mapping, const struct host_resources *resources)
{
    if (mapping->rank_by == LEVEL__NODE)
        return 1;
    if (mapping->per_object)
        return distribution_quota(mapping, resources);
    if (mapping_spans_hosts(mapping) && mapping->rank_by == LEVEL__DEFAULT)
        return distribution_objects_on(resources->shape, mapping->map_by);
    return mapping->map_by == LEVEL__NODE && mapping->rank_by == LEVEL__DEFAULT ? 1 : UINT32_MAX;
}

static uint32_t *deal_in_runs(struct arena *arena, const struct rank_group *group)
{
    uint32_t *sequence = ARENA_ARRAY(arena, uint32_t, group->size), rank = 0;
    for (size_t i = 0; rank < group->size; i = (i + 1) % group->n_runs) {
        const struct rank_run *run = &group->runs[i];
        for (uint32_t end = MIN(rank + run->ranks, group->size); rank < end; rank++)
            sequence[rank] = group->candidates[run->candidate].host;
    }
    return sequence;
}

uint32_t *layout_deal(struct arena *arena, const Mapping *mapping,
                      const struct host_resources *hosts, const struct rank_group *group)
{
    if (group->n_runs && !group->beside)
        return deal_in_runs(arena, group);
    uint32_t *sequence = ARENA_ARRAY(arena, uint32_t, group->size), *next = sequence;
    struct candidate *waiting =
        arena_copy(arena, group->candidates, group->candidate_count * sizeof *waiting);
    for (size_t count = group->candidate_count, kept; count; count = kept) {
        kept = 0;
        for (size_t i = 0; i < count; i++) {
            struct candidate candidate = waiting[i];
            uint32_t run = run_length(mapping, &hosts[candidate.host]);
            for (; run && candidate.ranks; run--, candidate.ranks--)
                *next++ = candidate.host;
            if (candidate.ranks)
                waiting[kept++] = candidate;
        }
    }
    return sequence;
}

/* Adds a block that is complete, or counts it as a repeat of the one before. */
static void add_block(struct arena *arena, Layout *layout, const Block *block)
{
    Block *last = layout->n_blocks ? layout->blocks[layout->n_blocks - 1] : NULL;
    if (last && last->first_host == block->first_host && last->hosts == block->hosts &&
        last->ranks_each == block->ranks_each)
        last->repeat++;
    else if (block->hosts)
        PB_APPEND(arena, layout, blocks, arena_copy(arena, block, sizeof *block));
}

struct used_host {
    const struct host_resources *resources;
    uint32_t ranks;
};

/* Frees the growing array. */
static ProtobufCBinaryData keep_bytes(struct arena *arena, char *bytes)
{
    ProtobufCBinaryData kept = {arrlenu(bytes), arena_copy(arena, bytes, arrlenu(bytes))};
    arrfree(bytes);
    return kept;
}

static void add_names(struct arena *arena, Layout *layout, const struct used_host *used)
{
    struct arena scratch = {0};
    char *names = NULL;
    for (uint32_t host = 0, first = 0; host < layout->n_hosts; host++) {
        const char *name = used[host].resources->name, *first_name = used[first].resources->name;
        if (host && text_equal(name, hostlist_name_after(&scratch, first_name, host - first)))
            continue;
        first = host;
        RUNS_APPEND(arena, layout, name_runs, 0, host, (uint32_t)arrlen(names));
        bytes_append(&names, name, strlen(name) + 1);
    }
    layout->names = keep_bytes(arena, names);
    arena_clear(&scratch);
}

/* A host whose choice is like that of the one before shares its bytes. */
static void choose_gpus(struct arena *arena, Layout *layout, const struct used_host *used,
                        const Mapping *mapping)
{
    char *chosen = NULL;
    for (size_t host = 0, start = 0; host < layout->n_hosts; host++) {
        size_t end = arrlenu(chosen),
               length = (size_t)used[host].ranks * gpu_amount_devices(mapping);
        char *own = arraddnptr(chosen, length);
        gpu_choose(&used[host].resources->gpus, mapping, used[host].ranks, (uint8_t *)own);
        if (end - start == length && memcmp(chosen + start, own, length) == 0)
            arrsetlen(chosen, end);
        else
            start = end;
        RUNS_APPEND(arena, layout, gpu_runs, 0, (uint32_t)host, (uint32_t)start);
    }
    layout->gpus = keep_bytes(arena, chosen);
}

static void add_hosts(struct arena *arena, Layout *layout, const struct used_host *used,
                      const Mapping *mapping)
{
    for (uint32_t host = 0; host < layout->n_hosts; host++) {
        const struct host_resources *resources = used[host].resources;
        uint64_t slots = used[host].ranks * mapping_rank_slots(mapping, resources->cpus_per_slot);
        RUNS_APPEND(arena, layout, daemon_runs, 1, host, resources->daemon);
        RUNS_APPEND(arena, layout, rank_count_runs, 0, host, used[host].ranks);
        RUNS_APPEND(arena, layout, slot_runs, 0, host, (uint32_t)MIN(slots, INT32_MAX));
        RUNS_APPEND(arena, layout, declared_gpu_runs, 0, host, (uint32_t)resources->gpus.declared);
    }
    add_names(arena, layout, used);
    if (gpu_amount_devices(mapping))
        choose_gpus(arena, layout, used, mapping);
}

void layout_set_hosts(struct arena *arena, Layout *layout, const uint32_t *host_of_rank,
                      const struct host_resources *hosts, size_t host_count, const Mapping *mapping)
{
    /* Hosts are numbered as the ranks reach them, which keeps blocks long. 0 is for "not yet". */
    uint32_t *number_of_host = xcalloc(host_count, sizeof(uint32_t));
    struct used_host *used = xcalloc(MIN(host_count, layout->size), sizeof *used);
    Block open = BLOCK__INIT;
    for (uint32_t rank = 0, run; rank < layout->size; rank += run) {
        uint32_t source = host_of_rank[rank];
        for (run = 1; rank + run < layout->size && host_of_rank[rank + run] == source;)
            run++;
        if (!number_of_host[source]) {
            used[layout->n_hosts++].resources = &hosts[source];
            number_of_host[source] = layout->n_hosts;
        }
        uint32_t index = number_of_host[source] - 1;
        used[index].ranks += run;
        if (index != open.first_host + open.hosts || run != open.ranks_each) {
            add_block(arena, layout, &open);
            open = *PB(block, .first_host = index, .ranks_each = run, .repeat = 1);
        }
        open.hosts++;
    }
    add_block(arena, layout, &open);
    add_hosts(arena, layout, used, mapping);
    free(used);
    free(number_of_host);
}

void layout_add_span(struct arena *arena, Layout *layout, uint32_t first, uint32_t count,
                     uint32_t app, uint32_t offset)
{
    AppSpan *span =
        PB_IN(arena, app_span, .first = first, .count = count, .app = app, .offset = offset);
    PB_APPEND(arena, layout, spans, span);
}

static int by_first_rank(const void *a, const void *b)
{
    uint32_t first = (*(AppSpan *const *)a)->first, second = (*(AppSpan *const *)b)->first;
    return COMPARE(first, second);
}

/* Adds the spans that lines name, and returns the * line or -1. */
static ptrdiff_t add_named_spans(struct arena *arena, Layout *layout, const JobSpec *spec)
{
    ptrdiff_t rest = -1;
    for (uint32_t line = 0; line < spec->n_apps; line++) {
        const App *app = spec->apps[line];
        if (app->rest)
            rest = line;
        uint32_t offset = 0;
        for (size_t i = 0; i < app->n_ranks; i++) {
            if (app->ranks[i]->count)
                layout_add_span(arena, layout, app->ranks[i]->first, app->ranks[i]->count, line,
                                offset);
            offset += app->ranks[i]->count;
        }
    }
    return rest;
}

static bool fill_gap(struct arena *arena, Layout *layout, ptrdiff_t rest, uint32_t first,
                     uint32_t end, struct error *error)
{
    if (first == end)
        return true;
    if (first > end)
        return FAIL(error, STATUS_USAGE, "rank %u is on two lines of the multi-prog file", end);
    if (rest < 0)
        return FAIL(error, STATUS_USAGE, "rank %u has no line in the multi-prog file", first);
    layout_add_span(arena, layout, first, end - first, (uint32_t)rest, 0);
    return true;
}

bool layout_span_lines(struct arena *arena, Layout *layout, const JobSpec *spec,
                       struct error *error)
{
    Layout named = LAYOUT__INIT;
    ptrdiff_t rest = add_named_spans(arena, &named, spec);
    if (named.n_spans)
        qsort(named.spans, named.n_spans, sizeof(AppSpan *), by_first_rank);
    uint32_t next = 0;
    /* As in Flux, ranks beyond the job's size are passed over. */
    for (size_t i = 0; i < named.n_spans && named.spans[i]->first < layout->size; i++) {
        AppSpan *span = named.spans[i];
        span->count = MIN(span->count, layout->size - span->first);
        if (!fill_gap(arena, layout, rest, next, span->first, error))
            return false;
        PB_APPEND(arena, layout, spans, span);
        next = span->first + span->count;
    }
    return fill_gap(arena, layout, rest, next, layout->size, error);
}
