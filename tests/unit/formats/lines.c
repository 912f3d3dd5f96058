/* Text files as people save them. */
#include "formats/lines.h"

#include <string.h>

#include "unit.h"

/* Each line as NUMBER<TEXT>, or the error. */
static void check(const char *bytes, size_t length, const char *expected)
{
    struct arena arena = {0};
    struct lines lines;
    struct error error;
    bool opened = lines_open(&arena, &lines, "f", bytes, length, &error);
    const char *seen = opened ? "" : error.text;
    for (const char *line; opened && (line = lines_next(&lines));)
        seen = arena_printf(&arena, "%s%u<%s>", seen, lines.number, line);
    assert_string_equal(seen, expected);
    arena_clear(&arena);
}

#define CHECK(bytes, expected) check(bytes, sizeof(bytes) - 1, expected)
#define MARK "\xEF\xBB\xBF"

static void every_line_ending_gives_the_same_lines(void **state)
{
    static const char *const files[] = {
        "x\n\ny\n", "x\r\n\r\ny\r\n", "x\r\ry\r", "x\n\ny", "x\n\ry", (MARK "x\n\n" MARK "y"),
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        check(files[i], strlen(files[i]), "1<x>2<>3<y>");
    CHECK("", "");
}

static void what_is_not_text_is_refused(void **state)
{
    CHECK("\xFF\xFEx\0", "f: the file is in UTF-16; save it as UTF-8");
    CHECK("\xFE\xFF\0x", "f: the file is in UTF-16; save it as UTF-8");
    CHECK("\0", "f: line 1: a NUL byte; the file must be text in UTF-8");
    CHECK("x\r\ny\0", "f: line 2: a NUL byte; the file must be text in UTF-8");
    CHECK("x\r\n\0y", "f: line 2: a NUL byte; the file must be text in UTF-8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_line_ending_gives_the_same_lines),
        cmocka_unit_test(what_is_not_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
