/* Which host each rank goes to. */
#include "base/containers.h"
#include "base/limits.h"
#include "placing.h"

static void ranks_follow_the_mapping(void **state)
{
    static const struct {
        const char *hosts, *map_by;
        uint32_t count;
        const char *expected;
    } cases[] = {
        {"a:2,b:3", NULL, 0, "aabbb"},
        {"a:2,b:3", NULL, 3, "aab"},
        {"a:2,b:2", NULL, 7, "aaaabbb"},
        {"a:3,b:1", NULL, 12, "aaaaaaaaabbb"},
        {"a:3,b:1,c:2", "node", 0, "abcaca"},
        {"a:4,b:4,c:4", "node", 4, "abca"},
        {"a,b", "node", 5, "ababa"},
        {"a:2,b:2", "ppr:2:node", 8, "aabbaabb"},
        {"a:8,b:8", "ppr:1:package", 0, "aabb"},
        {"a:8,b:8", "ppr:1:numa", 5, "aaaab"},
        {"a,b", "ppr:2:package", 4, "aaaa"},
        {"a:4,b:5", "slot:PE=2", 0, "aabb"},
        {"a,b", "slot:PE=2", 0, "ab"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin(cases[i].hosts, cases[i].map_by);
        add_app(cases[i].count, NULL);
        assert_string_equal(outcome(PLACE_NOW), cases[i].expected);
    }
}

static void rank_by_orders_what_map_by_placed(void **state)
{
    begin("a:3,b:3", "node");
    add_app(4, NULL);
    spec->mapping->rank_by = LEVEL__SLOT;
    assert_string_equal(outcome(PLACE_NOW), "aabb");
    spec->mapping->map_by = LEVEL__SLOT;
    spec->mapping->rank_by = LEVEL__NODE;
    assert_string_equal(outcome(PLACE_NOW), "abaa");
}

static void nodes_spreads_over_so_many_hosts(void **state)
{
    begin("a:4,b:1,c:4,d:4", NULL);
    App *app = add_app(5, NULL);
    spec->mapping->nodes = 2;
    assert_string_equal(outcome(PLACE_QUEUED), "aaacc");
    resources[0].free = 0;
    assert_string_equal(outcome(PLACE_QUEUED), "cccdd");
    app->count = 2;
    resources[1].free = resources[2].free = 0;
    assert_string_equal(outcome(PLACE_QUEUED), "later");
    app->count = 1;
    assert_refused(PLACE_NOW, "only 1 rank");
    spec->mapping->nodes = 5;
    assert_refused(PLACE_NOW, "asks for 5 hosts");
}

static void a_queued_job_waits_for_its_slots(void **state)
{
    begin("a:2,b:2", NULL);
    App *app = add_app(3, NULL);
    resources[0].free = 1;
    assert_string_equal(outcome(PLACE_QUEUED), "abb");
    app->count = 0;
    assert_string_equal(outcome(PLACE_QUEUED), "later");
    app->count = 6;
    assert_refused(PLACE_QUEUED, "6 ranks, but there is room for 4; --oversubscribe");
    spec->mapping->oversubscribe = OVERSUBSCRIBE__ALLOW;
    assert_string_equal(outcome(PLACE_QUEUED), "later");
    resources[0].free = 2;
    assert_string_equal(outcome(PLACE_QUEUED), "aaabbb");
}

static void ranks_per_host_are_not_split_by_other_jobs(void **state)
{
    begin("a:4,b:4,c:4", "ppr:2:node");
    add_app(4, NULL);
    resources[0].free = 1;
    assert_string_equal(outcome(PLACE_QUEUED), "bbcc");
    resources[1].free = 1;
    assert_string_equal(outcome(PLACE_QUEUED), "later");
}

static void a_spawn_takes_free_slots_and_then_doubles_up(void **state)
{
    begin("a:2,b:2", NULL);
    App *app = add_app(3, NULL);
    resources[0].free = 1;
    assert_string_equal(outcome(PLACE_NOW), "abb");
    app->count = 5;
    assert_string_equal(outcome(PLACE_NOW), "aabbb");
    resources[0].free = resources[1].free = 0;
    resources[0].excess = app->count = 1;
    assert_string_equal(outcome(PLACE_NOW), "b");
    spec->mapping->oversubscribe = OVERSUBSCRIBE__FORBID;
    assert_refused(PLACE_NOW, "--no-oversubscribe");
}

static void doubling_up_stops_at_max_slots(void **state)
{
    begin("a:2,b:2", NULL);
    add_app(8, NULL);
    resources[0].max_slots = 3;
    assert_string_equal(outcome(PLACE_NOW), "aaabbbbb");
    resources[1].max_slots = 4;
    assert_refused(PLACE_NOW, "room for 7 within max_slots");
}

static void a_host_list_narrows_an_app(void **state)
{
    static const struct {
        const char *hosts;
        uint32_t count;
        enum place_mode mode;
        const char *expected;
    } cases[] = {
        {"c,B.example.org", 0, PLACE_QUEUED, "ccccbbbb"},
        {"a:1,c:2", 0, PLACE_QUEUED, "acc"},
        {"b", 6, PLACE_NOW, "bbbbbb"},
        {"a:6,b:1", 7, PLACE_NOW, "aaaaaab"},
        {"localhost,b", 5, PLACE_NOW, "bbbbb"},
        {"a,z", 1, PLACE_NOW, "host z is not in the DVM"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin("a:4,b:4,c:4", NULL);
        resources[1].local = true;
        add_app(cases[i].count, cases[i].hosts);
        assert_string_equal(outcome(cases[i].mode), cases[i].expected);
    }
    uint32_t *usable = NULL;
    spec->n_apps = 0;
    add_app(1, "c,localhost");
    placement_list_usable(spec, resources, resource_count, &usable);
    assert_true(arrlen(usable) == 2 && usable[0] == 2 && usable[1] == 1);
    arrfree(usable);
}

static void a_host_without_slots_gets_no_rank(void **state)
{
    begin("a,b", "ppr:1:node");
    resources[0].slots = resources[0].free = 0;
    add_app(3, NULL);
    assert_string_equal(outcome(PLACE_NOW), "bbb");
    add_app(1, "a");
    assert_refused(PLACE_NOW, "host a has no slots");
}

static void apps_share_the_hosts(void **state)
{
    begin("a:2,b:2", NULL);
    add_app(2, NULL);
    add_app(2, "a");
    assert_string_equal(outcome(PLACE_QUEUED), "bbaa");

    begin("a:3,b:3", "node");
    add_app(0, NULL);
    add_app(1, NULL);
    add_app(0, NULL);
    assert_string_equal(outcome(PLACE_QUEUED), "ababab");
    assert_int_equal(layout->spans[1]->first, 3);
    assert_int_equal(layout_span_of(layout, 4)->app, 2);

    begin("a:8,b:8", NULL);
    add_app(2, "a:2,b:2");
    App *second = add_app(2, "a:2,b:2");
    assert_string_equal(outcome(PLACE_QUEUED), "aabb");
    second->count = 4;
    assert_string_equal(outcome(PLACE_QUEUED), "aaaabb");
}

static void add_line(const char *word, uint32_t first, uint32_t count)
{
    App *app = add_app(0, NULL);
    RankRange *range = PB(rank_range, .first = first, .count = count);
    spec->multi_prog = true;
    app->rest = !count;
    if (count)
        PB_APPEND(&arena, app, ranks, PB_COPY(&arena, range));
    PB_APPEND(&arena, app, argv, arena_strdup(&arena, word));
}

static void multi_prog_lines_become_spans(void **state)
{
    begin("a:3,b:3", NULL);
    add_line("rest%t/%o", 0, 0);
    add_line("named%t/%o", 3, 2);
    PB_APPEND(&arena, spec->apps[1], ranks, PB(rank_range, .first = 1, .count = 1));
    assert_string_equal(outcome(PLACE_NOW), "aaabbb");
    const char *expected[] = {"rest0/0", "named1/2", "rest2/0", "named3/0", "named4/1", "rest5/0"};
    for (uint32_t rank = 0; rank < layout->size; rank++)
        assert_string_equal(layout_argv(&arena, spec, layout, rank)[0], expected[rank]);
    spec->size = 4;
    assert_string_equal(outcome(PLACE_NOW), "aaab");
    assert_string_equal(layout_argv(&arena, spec, layout, 1)[0], "named1/2");
    assert_int_equal(layout_span_of(layout, 3)->count, 1);
}

static void a_multi_prog_job_needs_a_line_for_each_rank(void **state)
{
    begin("a:4", NULL);
    add_line("x", 0, 2);
    assert_string_equal(outcome(PLACE_QUEUED), "aa");
    add_line("y", 3, 1);
    resources[0].free = 0;
    assert_refused(PLACE_QUEUED, "rank 2 has no line");
}

static void too_many_ranks_are_refused(void **state)
{
    begin("a", NULL);
    App *app = add_app(UINT32_MAX, NULL);
    add_app(2, NULL);
    assert_refused(PLACE_NOW, "limit of 1048576");
    app->count = MAX_RANKS - 2;
    assert_int_equal(place(PLACE_NOW), PLACED);
}

static void large_regular_layouts_stay_small(void **state)
{
    const char *mappings[] = {"slot", "node", "ppr:10:node"};
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        begin("n[1-10000]:100", mappings[i]);
        for (int app = 0; app < 100000; app++)
            add_app(10, NULL);
        assert_int_equal(place(PLACE_NOW), PLACED);
        assert_int_equal(layout->n_blocks, 1);
        assert_int_equal(layout_host_of(layout, 999999), 9999);
        Layout hosts_alone = *layout;
        hosts_alone.n_spans = 0;
        assert_in_range(layout__get_packed_size(&hosts_alone), 1, 100);
        assert_string_equal(layout_host_summary(&arena, layout), "n[1-10000]");
        arena_clear(&arena);
    }
}

static void the_pmi_mapping_names_every_rank(void **state)
{
    const char *expected = "(vector,(0,2,1),(0,2,1),(0,1,1))";
    begin("a:3,b:2", "node");
    add_app(0, NULL);
    assert_int_equal(place(PLACE_NOW), PLACED);
    assert_string_equal(layout_pmi_mapping(&arena, layout, strlen(expected)), expected);
    assert_null(layout_pmi_mapping(&arena, layout, strlen(expected) - 1));
}

static void a_slot_may_be_a_task_of_several_cpus(void **state)
{
    static const char *const rows[][2] = {
        {"slot:PE=2", "aaaabb"}, {"slot:PE=4", "aaaab"}, {"slot:PE=5", "aa"}, {"slot", "aaaabbbb"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        begin("a:4,b:4", rows[i][0]);
        resources[0].cpus_per_slot = 4;
        add_app(0, NULL);
        assert_string_equal(outcome(PLACE_QUEUED), rows[i][1]);
        assert_int_equal(layout_slots(layout, 0), 4);
    }
}

static void a_spawn_goes_to_the_hosts_that_it_adds(void **state)
{
    static const char *const expected[] = {"c", "cc", "cca"};
    for (uint32_t count = 1; count <= COUNT_OF(expected); count++) {
        begin("a:4,b:4,c:2", NULL);
        spec->add_hosts = hosts_of("c:2").hosts;
        spec->n_add_hosts = 1;
        add_app(count, NULL);
        assert_string_equal(outcome(PLACE_NOW), expected[count - 1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spawn_goes_to_the_hosts_that_it_adds),
        cmocka_unit_test(a_slot_may_be_a_task_of_several_cpus),
        cmocka_unit_test(ranks_follow_the_mapping),
        cmocka_unit_test(rank_by_orders_what_map_by_placed),
        cmocka_unit_test(nodes_spreads_over_so_many_hosts),
        cmocka_unit_test(a_queued_job_waits_for_its_slots),
        cmocka_unit_test(ranks_per_host_are_not_split_by_other_jobs),
        cmocka_unit_test(a_spawn_takes_free_slots_and_then_doubles_up),
        cmocka_unit_test(doubling_up_stops_at_max_slots),
        cmocka_unit_test(a_host_list_narrows_an_app),
        cmocka_unit_test(a_host_without_slots_gets_no_rank),
        cmocka_unit_test(apps_share_the_hosts),
        cmocka_unit_test(multi_prog_lines_become_spans),
        cmocka_unit_test(a_multi_prog_job_needs_a_line_for_each_rank),
        cmocka_unit_test(too_many_ranks_are_refused),
        cmocka_unit_test(large_regular_layouts_stay_small),
        cmocka_unit_test(the_pmi_mapping_names_every_rank),
    };
    return cmocka_run_group_tests(tests, NULL, clear_arena);
}
