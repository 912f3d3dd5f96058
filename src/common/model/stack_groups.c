#include "model/stack_groups.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "formats/hostlist.h"
#include "formats/idset.h"

/* Samples of one job with one stack, by rank. */
struct group {
    const struct stack_sample *first;
    size_t count;
};

static int compare_stacks(const struct stack_sample *a, const struct stack_sample *b)
{
    return a->job != b->job ? COMPARE(a->job, b->job) : strcmp(a->stack, b->stack);
}

static int by_stack_and_rank(const void *left, const void *right)
{
    const struct stack_sample *a = left, *b = right;
    int order = compare_stacks(a, b);
    return order ? order : COMPARE(a->rank, b->rank);
}

static int by_rarity(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->count != b->count             ? COMPARE(a->count, b->count)
           : a->first->job != b->first->job ? COMPARE(a->first->job, b->first->job)
                                            : COMPARE(a->first->rank, b->first->rank);
}

static const char *hosts_of(struct arena *arena, const struct group *group)
{
    struct {
        const char *key;
        bool value;
    } *seen = NULL;
    const char **names = ARENA_ARRAY(arena, const char *, group->count);
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        if (shgeti(seen, group->first[i].host) < 0)
            names[count++] = group->first[i].host;
        shput(seen, group->first[i].host, true);
    }
    shfree(seen);
    return hostlist_compress(arena, names, count);
}

static void append_group(char **text, struct arena *arena, const struct group *group)
{
    uint32_t *ranks = ARENA_ARRAY(arena, uint32_t, group->count);
    for (size_t i = 0; i < group->count; i++)
        ranks[i] = group->first[i].rank;
    text_append(text, "job %u, rank%s %s on %s:\n", group->first->job, text_plural(group->count),
                idset_format(arena, ranks, group->count), hosts_of(arena, group));
    for (const char *line = group->first->stack; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        text_append(text, "    %.*s\n", length, line);
        line += length;
    }
}

char *stack_groups_format(struct arena *arena, struct stack_sample *samples, size_t count)
{
    if (!count)
        return arena_strdup(arena, "");
    qsort(samples, count, sizeof *samples, by_stack_and_rank);
    struct group *groups = ARENA_ARRAY(arena, struct group, count);
    size_t group_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || compare_stacks(&samples[i - 1], &samples[i]))
            groups[group_count++].first = &samples[i];
        groups[group_count - 1].count++;
    }
    qsort(groups, group_count, sizeof *groups, by_rarity);
    char *text = NULL;
    for (size_t i = 0; i < group_count; i++)
        append_group(&text, arena, &groups[i]);
    return text_keep(arena, text);
}
