#include "formats/pinning.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "formats/idset.h"
#include "formats/mapping.h"

enum {
    MOST_CPUS = 8192, /* that Linux can have */
    BITS_IN_A_DIGIT = 4,
};

static bool read_set(struct arena *arena, const char *text, struct idset *set, struct error *error)
{
    return (idset_parse(arena, text, set, error) && set->count) ||
           FAIL(error, STATUS_USAGE, "expected CPUs such as 0-3,8, each once, not '%.60s'", text);
}

static bool add_rank(struct arena *arena, char *cpus, Mapping *mapping, struct error *error)
{
    if (mapping->n_rank_cpus == MOST_CPUS)
        return FAIL(error, STATUS_USAGE, "the list has more than %d entries", MOST_CPUS);
    PB_APPEND(arena, mapping, rank_cpus, cpus);
    return true;
}

static void begin_ranks(Mapping *mapping, bool repeat)
{
    mapping->rank_cpus_repeat = repeat;
    mapping->rank_cpus = NULL;
    mapping->n_rank_cpus = 0;
}

bool pinning_parse_cores(struct arena *arena, const char *text, Mapping *mapping,
                         struct error *error)
{
    struct idset set;
    mapping->cores = arena_strdup(arena, text);
    return read_set(arena, text, &set, error);
}

bool pinning_parse_user(struct arena *arena, const char *text, Mapping *mapping,
                        struct error *error)
{
    begin_ranks(mapping, false);
    for (char *rest = arena_strdup(arena, text); rest;) {
        char *cpus = strsep(&rest, ",");
        for (char *plus = cpus; (plus = strchr(plus, '+'));)
            *plus = ',';
        struct idset set;
        if (!read_set(arena, cpus, &set, error) || !add_rank(arena, cpus, mapping, error))
            return false;
    }
    return true;
}

bool pinning_parse_processors(struct arena *arena, const char *text, Mapping *mapping,
                              struct error *error)
{
    if (strcasecmp(text, "all") == 0 || strcasecmp(text, "allcores") == 0) {
        mapping->bind_to = strcasecmp(text, "all") == 0 ? LEVEL__HWTHREAD : LEVEL__CORE;
        return true;
    }
    begin_ranks(mapping, true);
    for (char *rest = arena_strdup(arena, text); rest;) {
        struct idset set;
        if (!read_set(arena, strsep(&rest, ","), &set, error))
            return false;
        for (uint32_t i = 0; i < set.ranges->count; i++)
            if (!add_rank(arena, arena_printf(arena, "%u", set.ranges->first + i), mapping, error))
                return false;
    }
    return true;
}

/* The bits of a hexadecimal number as a set, or NULL if it is none or has none. */
static char *bits_of(struct arena *arena, const char *mask)
{
    mask += strncasecmp(mask, "0x", 2) == 0 ? 2 : 0;
    size_t length = strlen(mask);
    if (strspn(mask, "0123456789abcdefABCDEF") < length || length > MOST_CPUS / BITS_IN_A_DIGIT)
        return NULL;
    uint32_t *bits = NULL;
    for (uint32_t bit = 0; bit < length * BITS_IN_A_DIGIT; bit++) {
        const char digit[] = {mask[length - 1 - bit / BITS_IN_A_DIGIT], '\0'};
        if (strtoul(digit, NULL, 16) >> bit % BITS_IN_A_DIGIT & 1)
            arrput(bits, bit);
    }
    char *set = bits ? idset_format(arena, bits, arrlenu(bits)) : NULL;
    arrfree(bits);
    return set;
}

static bool read_masks(struct arena *arena, char *rest, Mapping *mapping, struct error *error)
{
    begin_ranks(mapping, true);
    while (rest) {
        const char *mask = strsep(&rest, ",");
        char *cpus = bits_of(arena, mask);
        if (!cpus)
            return FAIL(error, STATUS_USAGE, "expected a mask such as f0, not '%.60s'", mask);
        if (!add_rank(arena, cpus, mapping, error))
            return false;
    }
    return true;
}

static bool read_domain_size(const char *size, const char *omp_threads, Mapping *mapping)
{
    if (strcasecmp(size, "omp") == 0) {
        /* OMP_NUM_THREADS may go on with the counts of nested levels. */
        mapping->equal_domains =
            !omp_threads || !text_take_number(&omp_threads, MOST_CPUS, &mapping->domain_threads);
        return mapping->equal_domains || mapping->domain_threads;
    }
    mapping->equal_domains = strcasecmp(size, "auto") == 0;
    return mapping->equal_domains ||
           (text_to_number(size, MOST_CPUS, &mapping->domain_threads) && mapping->domain_threads);
}

bool pinning_parse_domain(struct arena *arena, const char *text, const char *omp_threads,
                          Mapping *mapping, struct error *error)
{
    size_t length = strlen(text);
    if (length > 2 && *text == '[' && text[length - 1] == ']')
        return read_masks(arena, arena_strndup(arena, text + 1, length - 2), mapping, error);
    char *layout = arena_strdup(arena, text);
    const char *size = strsep(&layout, ":");
    if (!layout || strcasecmp(layout, "compact") == 0) {
        const char *level = strcasecmp(size, "node") == 0   ? "none"
                            : strcasecmp(size, "sock") == 0 ? "socket"
                                                            : size;
        if (read_domain_size(size, omp_threads, mapping) ||
            (!strchr(level, ',') && mapping_parse_bind_to(level, mapping, error)))
            return true;
    }
    return FAIL(error, STATUS_USAGE,
                "'%.60s' is not supported; brood has core, socket, numa, node, omp, auto, a size "
                "and [MASK,...], all compact",
                text);
}
