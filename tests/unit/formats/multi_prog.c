/* Multi-prog files. */
#include "formats/multi_prog.h"

#include <string.h>

#include "base/text.h"
#include "unit.h"

static struct arena arena;
static struct error error;

/* The commands of ranks 0 to size - 1, each followed by a semicolon; or the error. */
static const char *commands(const char *text, uint32_t size)
{
    struct lines lines;
    struct multi_prog config;
    if (!lines_open(&arena, &lines, "f", text, strlen(text), &error) ||
        !multi_prog_parse(&arena, &lines, &config, &error) ||
        !multi_prog_covers(&config, 0, size, &error))
        return error.text;
    const char *seen = "";
    for (uint32_t rank = 0; rank < size; rank++) {
        struct words words = multi_prog_command(&arena, &config, rank);
        seen =
            arena_printf(&arena, "%s%s;", seen, text_shell_join(&arena, words.items, words.count));
    }
    return seen;
}

static void each_rank_gets_its_line(void **state)
{
    assert_string_equal(commands("* r%t.%o\n3,0-1 s%o\n", 5), "s1;s2;r2.0;s0;r4.0;");
    assert_string_equal(commands("[] never\n0-1000000000 all\n", 2), "all;all;");
    assert_string_equal(commands("0 a\n1 p %%t '%o' %x %", 2), "a;p %1 0 %x %;");
}

static void mistakes_name_their_line(void **state)
{
    static const char *const rows[][2] = {
        {"2-5 a\n#\n0-2 b", "f: line 3: rank 2 is already on line 1"},
        {"* a\n0 b\n'*' c", "f: line 3: a second * line; the first is line 1"},
        {"* a\n1-2 # later", "f: line 2: no command after the ranks '1-2'"},
        {"0, 1 a", "f: line 1: invalid set of ranks '0,': the list ends in a comma; leave no space "
                   "after one"},
        {"0 a\n2 b", "f: no line for rank 1, and no * line"},
        {"", "f: no line for rank 0, and no * line"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(commands(rows[i][0], 3), rows[i][1]);
}

static void ranks_dealt_at_random_come_back(void **state)
{
    enum {
        SIZE = 24,
        LINES = 4,
    };
    uint64_t seed = 3;
    for (int round = 0; round < 300; round++) {
        const char *sets[LINES] = {"", "", "", ""}, *wanted[SIZE], *text = "", *expected = "";
        uint32_t counts[LINES] = {0}, start = random_below(&seed, SIZE);
        for (uint32_t i = 0; i < SIZE; i++) {
            uint32_t rank = (start + 7 * i) % SIZE, line = random_below(&seed, LINES);
            sets[line] = arena_printf(&arena, "%s,%u", sets[line], rank);
            wanted[rank] = arena_printf(&arena, "p%u %u %u;", line, rank, counts[line]++);
        }
        for (uint32_t line = 0; line < LINES; line++)
            text = arena_printf(&arena, "%s[%s] p%u %%t %%o\n", text, sets[line], line);
        for (uint32_t rank = 0; rank < SIZE; rank++)
            expected = arena_printf(&arena, "%s%s", expected, wanted[rank]);
        assert_string_equal(commands(text, SIZE), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rank_gets_its_line),
        cmocka_unit_test(mistakes_name_their_line),
        cmocka_unit_test(ranks_dealt_at_random_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
