/* Sets of ranks. */
#include "formats/idset.h"

#include <string.h>

#include "unit.h"

static struct arena arena;
static struct error error;

static void ranges_keep_their_written_order(void **state)
{
    static const char *const rows[][2] = {
        {"7", "7+1 "},
        {"8,0-3", "8+1 0+4 "},
        {"[2-2,004]", "2+1 4+1 "},
        {",1,,5", "1+1 5+1 "},
        {"[]", ""},
        {"", ""},
        {"0-2147483647", "0+2147483648 "},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct idset set;
        assert_true(idset_parse(&arena, rows[i][0], &set, &error));
        const char *seen = "";
        for (size_t j = 0; j < set.count; j++)
            seen = arena_printf(&arena, "%s%u+%u ", seen, set.ranges[j].first, set.ranges[j].count);
        assert_string_equal(seen, rows[i][1]);
    }
}

static void mistakes_are_named(void **state)
{
    static const char *const rows[][2] = {
        {"5-4", "runs backwards"}, {"4,1-6", "4 is named twice"},
        {"1,", "ends in a comma"}, {"[1,]", "ends in a comma"},
        {"4294967297", "largest"}, {"99999999999999999999", "largest"},
        {"-1", "expected"},        {"1-", "expected"},
        {"1-2-3", "expected"},     {"[1", "expected"},
        {"[", "expected"},         {"[1],[2]", "expected"},
        {"1 2", "expected"},       {"0x1", "expected"},
        {"1,*", "expected"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct idset set;
        assert_false(idset_parse(&arena, rows[i][0], &set, &error));
        assert_non_null(strstr(error.text, rows[i][1]));
    }
}

static void a_formatted_set_reads_back(void **state)
{
    assert_string_equal(idset_format(&arena, (uint32_t[]){0, 1, 2, 4, 6, 7}, 6), "0-2,4,6-7");
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        uint32_t ids[40], count = random_below(&seed, COUNT_OF(ids)), seen = 0;
        for (uint32_t i = 0; i < count; i++)
            ids[i] = (i ? ids[i - 1] + 1 : 0) + random_below(&seed, 2) * random_below(&seed, 999);
        struct idset set;
        assert_true(idset_parse(&arena, idset_format(&arena, ids, count), &set, &error));
        assert_int_equal(idset_size(&set), count);
        for (size_t i = 0; i < set.count; i++) {
            for (uint32_t j = 0; j < set.ranges[i].count; j++)
                assert_int_equal(set.ranges[i].first + j, ids[seen++]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_keep_their_written_order),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(a_formatted_set_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
