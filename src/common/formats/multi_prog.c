#include "formats/multi_prog.h"

#include "base/containers.h"
#include "base/text.h"

struct multi_prog_span {
    uint32_t first;
    uint32_t end;
    uint32_t offset; /* of `first`, among the ranks of its line */
    const struct multi_prog_line *line;
};

static bool add_line(struct arena *arena, struct multi_prog *config, unsigned number,
                     struct words words, struct error *error)
{
    struct multi_prog_line line = {number, .rest = text_equal(words.items[0], "*"),
                                   .command = {words.items + 1, words.count - 1}};
    if (!line.rest && !idset_parse(arena, words.items[0], &line.ranks, error))
        return false;
    if (!line.command.count)
        return FAIL(error, STATUS_USAGE, "no command after the ranks '%.60s'", words.items[0]);
    if (line.rest && config->rest)
        return FAIL(error, STATUS_USAGE, "a second * line; the first is line %u",
                    config->rest->number);
    if (line.rest)
        config->rest = arena_copy(arena, &line, sizeof line);
    PB_APPEND(arena, config, lines, line);
    return true;
}

static int compare_spans(const void *a, const void *b)
{
    const struct multi_prog_span *left = a, *right = b;
    if (left->first != right->first)
        return left->first < right->first ? -1 : 1;
    return COMPARE(left->line, right->line);
}

static void index_spans(struct arena *arena, struct multi_prog *config)
{
    size_t total = 0;
    for (size_t i = 0; i < config->n_lines; i++)
        total += config->lines[i].ranks.count;
    config->spans = ARENA_ARRAY(arena, struct multi_prog_span, total);
    for (size_t i = 0; i < config->n_lines; i++) {
        const struct multi_prog_line *line = &config->lines[i];
        uint32_t offset = 0;
        for (size_t j = 0; j < line->ranks.count; j++) {
            const RankRange *range = &line->ranks.ranges[j];
            config->spans[config->n_spans++] =
                (struct multi_prog_span){range->first, range->first + range->count, offset, line};
            offset += range->count;
        }
    }
    qsort(config->spans, total, sizeof *config->spans, compare_spans);
}

static bool check_overlap(const struct multi_prog *config, struct error *error)
{
    for (size_t i = 1; i < config->n_spans; i++) {
        const struct multi_prog_span *before = &config->spans[i - 1], *span = &config->spans[i];
        if (span->first < before->end) {
            error_set(error, STATUS_USAGE, "rank %u is already on line %u", span->first,
                      MIN(before->line->number, span->line->number));
            return lines_blame(config->file, MAX(before->line->number, span->line->number), error);
        }
    }
    return true;
}

bool multi_prog_parse(struct arena *arena, struct lines *lines, struct multi_prog *config,
                      struct error *error)
{
    *config = (struct multi_prog){.file = lines->file};
    for (const char *text; (text = lines_next(lines));) {
        struct words words;
        if (!words_split(arena, text, DIALECT_FLUX, &words, error) ||
            (words.count && !add_line(arena, config, lines->number, words, error)))
            return lines_blame(lines->file, lines->number, error);
    }
    index_spans(arena, config);
    return check_overlap(config, error);
}

static int compare_rank_to_span(const void *key, const void *item)
{
    uint32_t rank = *(const uint32_t *)key;
    const struct multi_prog_span *span = item;
    return (rank >= span->end) - (rank < span->first);
}

static const struct multi_prog_span *find_span(const struct multi_prog *config, uint32_t rank)
{
    return bsearch(&rank, config->spans, config->n_spans, sizeof *config->spans,
                   compare_rank_to_span);
}

bool multi_prog_covers(const struct multi_prog *config, uint32_t first, uint32_t count,
                       struct error *error)
{
    for (uint32_t rank = first; !config->rest && rank - first < count;) {
        const struct multi_prog_span *span = find_span(config, rank);
        if (!span)
            return FAIL(error, STATUS_USAGE, "%s: no line for rank %u, and no * line", config->file,
                        rank);
        rank = span->end;
    }
    return true;
}

uint32_t multi_prog_extent(const struct multi_prog *config)
{
    return config->n_spans ? config->spans[config->n_spans - 1].end : 0;
}

struct words multi_prog_command(struct arena *arena, const struct multi_prog *config, uint32_t rank)
{
    const struct multi_prog_span *span = find_span(config, rank);
    struct words written = (span ? span->line : config->rest)->command;
    uint32_t offset = span ? span->offset + rank - span->first : 0;
    struct words command = {ARENA_ARRAY(arena, char *, written.count + 1), written.count};
    for (size_t i = 0; i < written.count; i++)
        command.items[i] = multi_prog_substitute(arena, written.items[i], rank, offset);
    return command;
}

char *multi_prog_substitute(struct arena *arena, const char *word, uint32_t rank, uint32_t offset)
{
    char *text = NULL;
    for (const char *at = word; *at; at++) {
        if (at[0] == '%' && (at[1] == 't' || at[1] == 'o'))
            text_append(&text, "%u", *++at == 't' ? rank : offset);
        else
            arrput(text, *at);
    }
    return text_keep(arena, text);
}
