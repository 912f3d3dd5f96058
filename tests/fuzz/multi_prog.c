/* In a file that is accepted, each rank that a line names gets that line's command. */
#include "formats/multi_prog.h"

#include "fuzz.h"

static void check_line(struct arena *arena, const struct multi_prog *config,
                       const struct multi_prog_line *line)
{
    struct error error;
    REQUIRE(line->command.count);
    for (size_t i = 0; i < line->ranks.count; i++) {
        const RankRange *range = &line->ranks.ranges[i];
        REQUIRE(multi_prog_covers(config, range->first, range->count, &error));
        struct words last = multi_prog_command(arena, config, range->first + range->count - 1);
        REQUIRE(last.count == line->command.count);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error;
    struct lines lines;
    struct multi_prog config;
    if (lines_open(&arena, &lines, "file", (const char *)data, size, &error) &&
        multi_prog_parse(&arena, &lines, &config, &error)) {
        for (size_t i = 0; i < config.n_lines; i++)
            check_line(&arena, &config, &config.lines[i]);
    }
    arena_clear(&arena);
    return 0;
}
