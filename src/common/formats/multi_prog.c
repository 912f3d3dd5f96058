#include "formats/multi_prog.h"

#include "base/containers.h"
#include "base/text.h"

struct multi_prog_span {
    uint32_t first;
    uint32_t end;
    uint32_t offset; /* of `first`, among the ranks of its line */
    const struct multi_prog_line *line;
};

static bool parse_line(struct arena *arena, struct words words, struct multi_prog_line *line,
                       struct error *error)
{
    line->rest = text_equal(words.items[0], "*");
    if (!line->rest && !idset_parse(arena, words.items[0], &line->ranks, error))
        return false;
    line->command = (struct words){words.items + 1, words.count - 1};
    if (!line->command.count)
        return FAIL(error, STATUS_USAGE, "no command after the ranks '%.60s'", words.items[0]);
    return true;
}

static bool parse_lines(struct arena *arena, struct lines *lines, struct multi_prog_line **parsed,
                        struct error *error)
{
    for (const char *text; (text = lines_next(lines));) {
        struct words words;
        struct multi_prog_line line = {.number = lines->number};
        if (!words_split(arena, text, DIALECT_FLUX, &words, error) ||
            (words.count && !parse_line(arena, words, &line, error)))
            return lines_blame(lines->file, lines->number, error);
        if (words.count)
            arrput(*parsed, line);
    }
    return true;
}

static bool find_rest(struct multi_prog *config, struct error *error)
{
    for (size_t i = 0; i < config->line_count; i++) {
        const struct multi_prog_line *line = &config->lines[i];
        if (!line->rest)
            continue;
        if (config->rest) {
            error_set(error, STATUS_USAGE, "a second * line; the first is line %u",
                      config->rest->number);
            return lines_blame(config->file, line->number, error);
        }
        config->rest = line;
    }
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
    for (size_t i = 0; i < config->line_count; i++)
        total += config->lines[i].ranks.count;
    config->spans = ARENA_ARRAY(arena, struct multi_prog_span, total);
    for (size_t i = 0; i < config->line_count; i++) {
        const struct multi_prog_line *line = &config->lines[i];
        uint32_t offset = 0;
        for (size_t j = 0; j < line->ranks.count; j++) {
            const RankRange *range = &line->ranks.ranges[j];
            config->spans[config->span_count++] =
                (struct multi_prog_span){range->first, range->first + range->count, offset, line};
            offset += range->count;
        }
    }
    qsort(config->spans, total, sizeof *config->spans, compare_spans);
}

static bool check_overlap(const struct multi_prog *config, struct error *error)
{
    for (size_t i = 1; i < config->span_count; i++) {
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
    struct multi_prog_line *parsed = NULL;
    bool good = parse_lines(arena, lines, &parsed, error);
    *config = (struct multi_prog){
        .file = lines->file,
        .lines = arena_copy(arena, parsed, arrlenu(parsed) * sizeof *parsed),
        .line_count = arrlenu(parsed),
    };
    arrfree(parsed);
    if (!good || !find_rest(config, error))
        return false;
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
    return bsearch(&rank, config->spans, config->span_count, sizeof *config->spans,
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
    return config->span_count ? config->spans[config->span_count - 1].end : 0;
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
