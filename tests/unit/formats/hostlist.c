/* Host names and lists. */
#include <unistd.h>

#include "base/limits.h"
#include "hosts.h"

static struct host_list parse(const char *text)
{
    struct host_list list = {0};
    if (!hostlist_parse(&arena, text, &list, &error))
        fail_msg("%s: %s", text, error.text);
    return list;
}

static void lists_are_read(void **state)
{
    static const char *const cases[][2] = {
        {"a", "a=1"},
        {"a:2,b", "a=2 b=1"},
        {"a,b,a,A:3", "a=5 b=1"},
        {" a:2 , b,,", "a=2 b=1"},
        {"a*3,b:*,c:auto", "a=3 b=0 c=0"},
        {"a:0,b", "b=1"},
        {"n[08-10]:4", "n08=4 n09=4 n10=4"},
        {"n[9-10,3],m", "n9=1 n10=1 n3=1 m=1"},
        {"r[1-2]n[1-2]-ib.x", "r1n1-ib.x=1 r1n2-ib.x=1 r2n1-ib.x=1 r2n2-ib.x=1"},
        {"me@a:2,a", "me@a=3"},
        {"a.x.org,a,b,b.x.org", "a.x.org=2 b=2"},
        {"a.x.org,a.y.org", "a.x.org=1 a.y.org=1"},
        {"192.0.2.[1-2]:2,192", "192.0.2.1=2 192.0.2.2=2 192=1"},
        {"2001:db8::4,[2001:db8::5]:2", "2001:db8::4=1 2001:db8::5=2"},
        {"me@[fe80::1%no0]:2,[2001:db8::1]", "me@fe80::1%no0=2 2001:db8::1=1"},
        {"localhost,127.0.0.1,::1", "localhost=3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct host_list list = parse(cases[i][0]);
        assert_string_equal(spell(&list), cases[i][1]);
    }
    assert_false(parse("a,a").hosts[0]->counted);
    assert_true(parse("a,a:1").hosts[0]->counted);
}

static void wrong_lists_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"", "no host"},
        {",", "no host"},
        {"a:0", "no host"},
        {"-oProxyCommand=x", "not a host name"},
        {"me@-F", "not a host name"},
        {"-l@a", "not a host name"},
        {"@a", "not a host name"},
        {"a@b@c", "not a host name"},
        {"a;b", "not a host name"},
        {"a b", "not a host name"},
        {"$(a)", "not a host name"},
        {"a]", "not a host name"},
        {"[::1%;]", "not a host name"},
        {":2", "not a host name"},
        {"a:", "number of slots"},
        {"a:-1", "number of slots"},
        {"a:2x", "number of slots"},
        {"a:99999999999999999999", "number of slots"},
        {"a:1048576,a", "limit"},
        {"n[1-", "range"},
        {"n[1", "range"},
        {"n[1,2", "range"},
        {"n[]", "range"},
        {"n[3-1]", "range"},
        {"n[1,]", "range"},
        {"n[a-c]", "range"},
        {"n[0-4000000000]", "limit of 65536"},
        {"n[1-999][1-999]x[1-999]", "limit of 65536"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(hostlist_parse(&arena, cases[i][0], &(struct host_list){0}, &error),
                       cases[i][0], cases[i][1]);
    const char *name = arena_printf(&arena, "n%0*d", MAX_HOST_NAME, 0);
    assert_refused(hostlist_parse(&arena, name, &(struct host_list){0}, &error), name, "longer");
}

static void a_list_may_reach_the_limit(void **state)
{
    struct host_list list = parse("n[1-65536],n[1-65536].example.org");
    assert_int_equal(list.count, MAX_HOSTS);
    assert_int_equal(list.hosts[MAX_HOSTS - 1]->slots, 2);
}

static void merging_leaves_its_source_alone(void **state)
{
    struct host_list source = parse("a:2,b"), list = parse("b:3");
    assert_true(hostlist_merge(&arena, source.hosts, source.count, &list, &error));
    assert_true(hostlist_merge(&arena, source.hosts, source.count, &list, &error));
    assert_string_equal(spell(&list), "b=5 a=4");
    assert_string_equal(spell(&source), "a=2 b=1");
}

static void this_machine_is_known_without_dns(void **state)
{
    char own[MAX_HOST_NAME + 1] = "";
    gethostname(own, sizeof own - 1);
    assert_true(host_name_is_local(own));
    assert_true(host_name_is_local("LocalHost.localdomain"));
    assert_false(host_name_is_local(arena_printf(&arena, "x%s", own)));
    assert_false(host_name_is_local("192.0.2.77"));
}

static void the_index_agrees_with_matching(void **state)
{
    static const char *const names[] = {"a",  "A",        "a.x",      "A.X", "a.y",         "ab",
                                        "10", "10.0.0.1", "10.0.0.2", "u@a", "2001:db8::1", "b.x"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct host_index index = {0};
        host_index_add(&index, names[i], 7);
        for (size_t j = 0; j < COUNT_OF(names); j++)
            assert_int_equal(host_index_find(&index, names[j]),
                             host_names_match(names[i], names[j]) ? 7 : -1);
        host_index_clear(&index);
    }
}

static void names_are_compressed(void **state)
{
    const char *names[] = {"n1", "n2", "n3", "n7", "big", "m09", "m10", "x5", "::1", "::2"};
    assert_string_equal(hostlist_compress(&arena, names, COUNT_OF(names)),
                        "n[1-3,7],big,m[09-10],x5,::1,::2");
    assert_string_equal(hostlist_compress(&arena, names, 0), "");
}

static void compressed_names_are_read_back(void **state)
{
    static const char *const stems[] = {"n", "n0", "gpu-", "a1b", "n99999999"};
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        const char *text = "first";
        for (uint32_t parts = random_below(&seed, 6); parts; parts--) {
            const char *stem = stems[random_below(&seed, COUNT_OF(stems))];
            int width = (int)random_below(&seed, 4);
            uint32_t first = random_below(&seed, 110);
            text = arena_printf(&arena, "%s,%s[%0*u-%u]", text, stem, width, first,
                                first + random_below(&seed, 12));
        }
        struct host_list list = parse(text);
        const char **names = ARENA_ARRAY(&arena, const char *, list.count);
        for (size_t i = 0; i < list.count; i++)
            names[i] = list.hosts[i]->name;
        struct host_list again = parse(hostlist_compress(&arena, names, list.count));
        assert_int_equal(again.count, list.count);
        for (size_t i = 0; i < list.count; i++)
            assert_string_equal(again.hosts[i]->name, names[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_read),
        cmocka_unit_test(wrong_lists_are_refused),
        cmocka_unit_test(a_list_may_reach_the_limit),
        cmocka_unit_test(merging_leaves_its_source_alone),
        cmocka_unit_test(this_machine_is_known_without_dns),
        cmocka_unit_test(the_index_agrees_with_matching),
        cmocka_unit_test(names_are_compressed),
        cmocka_unit_test(compressed_names_are_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, clear_arena);
}
