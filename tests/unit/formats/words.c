/* Words in both dialects, and files of command lines. */
#include <string.h>

#include "base/text.h"
#include "formats/words.h"
#include "unit.h"

static struct arena arena;
static struct error error;

static const char *show(struct words words)
{
    const char *seen = "";
    for (char **word = words.items; *word; word++)
        seen = arena_printf(&arena, "%s[%s]", seen, *word);
    return seen;
}

static const char *split(const char *line, enum dialect dialect)
{
    struct words words;
    return words_split(&arena, line, dialect, &words, &error) ? show(words) : "refused";
}

static void each_connectect_has_its_rules(void **state)
{
    /* The line, then its words for Flux and for a shell. */
    static const char *const rows[][3] = {
        {" \ta  b\t", "[a][b]", "[a][b]"},
        {"x\"y z\"'w' ''", "[xy zw][]", "[xy zw][]"},
        {"a\\ b \\#", "[a b][#]", "[a b][#]"},
        {"a # it's", "[a]", "[a]"},
        {"a#b", "refused", "[a#b]"},
        {"'a\\\\b'", "[a\\b]", "[a\\\\b]"},
        {"'c:\\'", "refused", "[c:\\]"},
        {"\"\\$x\\\"\\n\"", "[\\$x\"\\n]", "[$x\"\\n]"},
        {"a 2>&1", "[a][2][>&][1]", "refused"},
        {"f(x)", "[f][(][x][)]", "[f(x)]"},
        {"'a|b' c\\;", "[a|b][c;]", "[a|b][c;]"},
        {"$A ~ *", "[$A][~][*]", "[$A][~][*]"},
        {"\"open", "refused", "refused"},
        {"end\\", "refused", "refused"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_string_equal(split(rows[i][0], DIALECT_FLUX), rows[i][1]);
        assert_string_equal(split(rows[i][0], DIALECT_SHELL), rows[i][2]);
    }
}

/* Each command line as NUMBER[WORD]..., and then any error. */
static const char *read_file(const char *text)
{
    struct lines lines;
    assert_true(lines_open(&arena, &lines, "f", text, strlen(text), &error));
    const char *seen = "";
    struct command_line line;
    while (command_line_read(&arena, &lines, &line, &error)) {
        if (!line.words.count)
            return seen;
        seen = arena_printf(&arena, "%s%u%s", seen, line.number, show(line.words));
    }
    return error.text;
}

static void a_backslash_continues_a_command_line(void **state)
{
    static const char *const rows[][2] = {
        {"\n# c\na \\\r\n  b\nc", "3[a][b]5[c]"},
        {"a\\\nb", "1[ab]"},
        {"a\\\n#b \\\nc", "1[a#b][c]"},
        {"\"a \\\n# b\\\n\"", "1[a # b]"},
        {"a \\\n\\\n \\\n# c\nb", "1[a]5[b]"},
        {"'a\\\nb'", "f: line 1: no closing quotation mark (')"},
        {"\"a\"\\\n'b'\\\n c", "1[ab][c]"},
        {"a \\\\\nb", "1[a][\\]2[b]"},
        {"a # not continued \\\nb", "1[a]2[b]"},
        {"a\\ #b \\\nc", "1[a #b][c]"},
        {"a\\ \\\n\nb", "1[a ]3[b]"},
        {"a\nb \\", "f: line 2: a backslash continues the last line of the file"},
        {"a \\ \nb", "f: line 1: blanks after a backslash; remove them to continue the line"},
        {"a\n'b\nc'", "f: line 2: no closing quotation mark (')"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(read_file(rows[i][0]), rows[i][1]);
}

static void words_quoted_for_a_shell_read_back(void **state)
{
    static const char letters[] = "ab \t'\"\\#;|$%\xC3";
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        char texts[3][7] = {0}, *items[] = {texts[0], texts[1], texts[2], NULL};
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            for (uint32_t at = random_below(&seed, sizeof texts[i]); at--;)
                texts[i][at] = letters[random_below(&seed, sizeof letters - 1)];
        }
        assert_string_equal(read_file(text_shell_join(&arena, items, 3)) + 1,
                            show((struct words){items, 3}));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_connectect_has_its_rules),
        cmocka_unit_test(a_backslash_continues_a_command_line),
        cmocka_unit_test(words_quoted_for_a_shell_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
