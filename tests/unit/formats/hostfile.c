/* Host files. */
#include "formats/hostfile.h"
#include "hosts.h"

static bool parse(const char *text, enum lone_host lone, struct host_list *list)
{
    struct lines lines;
    *list = (struct host_list){0};
    return lines_open(&arena, &lines, "hosts", text, strlen(text), &error) &&
           hostfile_parse(&arena, &lines, lone, list, &error);
}

static void check(const char *text, enum lone_host lone, const char *expected)
{
    struct host_list list;
    if (!parse(text, lone, &list))
        fail_msg("%s: %s", text, error.text);
    assert_string_equal(spell(&list), expected);
}

static void every_spelling_gives_the_same_hosts(void **state)
{
    static const char *const files[] = {
        "n1 slots=2\nn2 slots=3\n",
        "n1:2\nn2:3\n",
        "n1*2,n2*3\n",
        "n1*2 , n2 :3",
        "n1\nn2\nn1\nn2\nn2\n",
        "n[1-2] slots=2\nn2\n",
        "n1 2\nn2 cpu=3\n",
        "\xEF\xBB\xBFn1\tSLOTS = 2\r\n\r\n  # a comment\r\n\tn2:3  # another",
        "login slots=0\nn1 count=2\nn2 slots=3",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        check(files[i], LONE_HOST_ALL_CORES, "n1=2 n2=3");
}

static void a_lone_host_gets_its_cores(void **state)
{
    check("a\nb\nc:1\n", LONE_HOST_ALL_CORES, "a=0 b=0 c=1");
    check("a\nb\nb\nc:*\n", LONE_HOST_ALL_CORES, "a=1 b=2 c=0");
    check("a\nb slots=2\n", LONE_HOST_BY_SPELLING, "a=0 b=2");
    check("a\nb:2\n", LONE_HOST_BY_SPELLING, "a=1 b=2");
    check("a\nb\nb\nc:1\n", LONE_HOST_ONE_SLOT, "a=1 b=2 c=1");
}

static void settings_are_honoured(void **state)
{
    check("a slots=2 max_slots=4\nb max-slots=3\nc:2 user=me\n", LONE_HOST_ALL_CORES,
          "a=2<4 b=3<3 me@c=2");
    struct host_list list;
    assert_true(parse("a\na Port = 2222\nb\n", LONE_HOST_ALL_CORES, &list));
    assert_true(list.count == 2 && list.hosts[0]->port == 2222 && list.hosts[1]->port == 0);
}

static void mistakes_are_named_with_their_line(void **state)
{
    static const char *const cases[][2] = {
        {"# nothing\n\n", "hosts: the file names no host"},
        {"a\n\nb slots=x\n", "hosts: line 3: 'x' is not a number of slots"},
        {"a slots=\n", "line 1: '' is not a number"},
        {"a slots=2 slots=3\n", "twice"},
        {"a:2 slots=3\n", "twice"},
        {"a b\n", "'b' is not a setting"},
        {"a port=65536\n", "'65536' is not a port"},
        {"a port=22\na port=23\n", "line 2: host a has two ports"},
        {"a:2 binding=user:0,1\n", "'binding=' is not supported"},
        {"a slots=4 max_slots=2\n", "max_slots=2"},
        {"a user=-oX\n", "not a host name"},
        {"a,b user=me\n", "each host a line"},
        {"a\n^b\n", "line 2: '^b' is not a host name"},
    };
    struct host_list list;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(parse(cases[i][0], LONE_HOST_ALL_CORES, &list), cases[i][0], cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_hosts),
        cmocka_unit_test(a_lone_host_gets_its_cores),
        cmocka_unit_test(settings_are_honoured),
        cmocka_unit_test(mistakes_are_named_with_their_line),
    };
    return cmocka_run_group_tests(tests, NULL, clear_arena);
}
