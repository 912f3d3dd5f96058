#include "formats/idset.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"

static bool take_id(const char **at, uint32_t *id, struct error *error)
{
    if (!isdigit((unsigned char)**at))
        return FAIL(error, STATUS_USAGE, "expected numbers and ranges, as in 0-3,8");
    return text_take_number(at, LARGEST_ID, id) ||
           FAIL(error, STATUS_USAGE, "the largest number allowed is %d", LARGEST_ID);
}

static bool take_range(const char **at, RankRange *range, struct error *error)
{
    uint32_t first;
    if (!take_id(at, &first, error))
        return false;
    uint32_t last = first;
    if (**at == '-') {
        ++*at;
        if (!take_id(at, &last, error))
            return false;
    }
    if (last < first)
        return FAIL(error, STATUS_USAGE, "the range %u-%u runs backwards", first, last);
    *range = *PB(rank_range, .first = first, .count = last - first + 1);
    return true;
}

static size_t count_ranges(const char *at, const char *end)
{
    size_t count = 0;
    for (bool after_comma = true; at < end; after_comma = *at++ == ',')
        count += after_comma && *at != ',';
    return count;
}

static bool take_list(struct arena *arena, const char *at, const char *end, struct idset *set,
                      struct error *error)
{
    if (at < end && end[-1] == ',')
        return FAIL(error, STATUS_USAGE, "the list ends in a comma; leave no space after one");
    *set = (struct idset){.ranges = ARENA_ARRAY(arena, RankRange, count_ranges(at, end))};
    while (at < end) {
        at += strspn(at, ",");
        if (!take_range(&at, &set->ranges[set->count], error))
            return false;
        set->count++;
    }
    return true;
}

static bool check_distinct(struct arena *arena, const struct idset *set, struct error *error)
{
    if (set->count < 2)
        return true;
    struct idset sorted = {arena_copy(arena, set->ranges, set->count * sizeof(RankRange)),
                           set->count};
    idset_sort(&sorted);
    for (const RankRange *range = sorted.ranges + 1; range < sorted.ranges + sorted.count; range++)
        if (range->first < range[-1].first + range[-1].count)
            return FAIL(error, STATUS_USAGE, "%u is named twice", range->first);
    return true;
}

bool idset_parse(struct arena *arena, const char *text, struct idset *set, struct error *error)
{
    const char *end = text + strlen(text);
    bool bracketed = *text == '[' && end[-1] == ']';
    return (take_list(arena, text + bracketed, end - bracketed, set, error) &&
            check_distinct(arena, set, error)) ||
           FAIL_IN(error, "invalid set of ranks '%.60s'", text);
}

static int compare_ranges(const void *a, const void *b)
{
    uint32_t left = ((const RankRange *)a)->first, right = ((const RankRange *)b)->first;
    return COMPARE(left, right);
}

void idset_sort(struct idset *set)
{
    qsort(set->ranges, set->count, sizeof *set->ranges, compare_ranges);
}

uint32_t idset_size(const struct idset *set)
{
    uint32_t size = 0;
    for (size_t i = 0; i < set->count; i++)
        size += set->ranges[i].count;
    return size;
}

char *idset_format(struct arena *arena, const uint32_t *ids, size_t count)
{
    char *text = NULL;
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && ids[last + 1] == ids[last] + 1)
            last++;
        text_append(&text, "%s%u", first ? "," : "", ids[first]);
        if (last > first)
            text_append(&text, "-%u", ids[last]);
    }
    return text_keep(arena, text);
}
