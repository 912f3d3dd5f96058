/* What holds for every placement, tried on random jobs and DVMs. */
#include "model/apportion.h"
#include "placing.h"

enum {
    ROUNDS = 5000
};

static uint64_t seed = 1;

static uint32_t pick(uint32_t bound)
{
    return random_below(&seed, bound);
}

static const char *random_hosts(uint32_t hosts)
{
    const char *text = arena_printf(&arena, "h%u", pick(hosts));
    for (uint32_t more = pick(3); more; more--) {
        uint32_t host = pick(hosts);
        text = arena_printf(&arena, "%s,h%u:%u", text, host, 1 + pick(4));
    }
    return text;
}

static void make_random_job(void)
{
    static const char *const mappings[] = {"slot",      "node",       "core",         "slot:PE=2",
                                           "node:PE=3", "ppr:2:node", "ppr:1:package"};
    uint32_t hosts = 1 + pick(6);
    arena_clear(&arena);
    begin(arena_printf(&arena, "h[0-%u]", hosts - 1), mappings[pick(COUNT_OF(mappings))]);
    for (uint32_t i = 0; i < hosts; i++) {
        resources[i].slots = pick(9) + !i;
        resources[i].cpus_per_slot = pick(2) ? 0 : pick(4);
        resources[i].free = pick(2) ? resources[i].slots : pick(resources[i].slots + 1);
    }
    spec->mapping->oversubscribe = pick(3);
    spec->mapping->rank_by = pick(4) ? LEVEL__DEFAULT : LEVEL__NODE;
    spec->mapping->nodes = pick(5) ? 0 : 1 + pick(hosts);
    for (uint32_t apps = 1 + pick(3); apps; apps--) {
        const char *list = pick(4) ? NULL : random_hosts(hosts);
        add_app(pick(7), list);
    }
}

/* The ways to ask a layout for a rank's host agree. */
static void check_views(void)
{
    const uint32_t *host_of = layout_host_of_ranks(&arena, layout);
    uint32_t total = 0;
    for (uint32_t host = 0; host < layout->n_hosts; host++) {
        const uint32_t *ranks = layout_ranks_on_host(&arena, layout, host);
        assert_true(layout_rank_count(layout, host) > 0);
        assert_int_equal(layout_find_daemon(layout, layout_daemon(layout, host)), host);
        for (uint32_t i = 0; i < layout_rank_count(layout, host); i++, total++) {
            assert_true(i == 0 || ranks[i] > ranks[i - 1]);
            assert_int_equal(host_of[ranks[i]], host);
            assert_int_equal(layout_host_of(layout, ranks[i]), host);
        }
    }
    assert_int_equal(total, layout->size);
}

static bool may_use(const App *app, const char *name)
{
    for (size_t i = 0; i < app->n_hosts; i++)
        if (host_names_match(app->hosts[i]->name, name))
            return true;
    return !app->n_hosts;
}

static void check_apps(void)
{
    uint32_t rank = 0;
    assert_int_equal(layout->n_spans, spec->n_apps);
    for (size_t i = 0; i < spec->n_apps; i++) {
        const AppSpan *span = layout->spans[i];
        assert_true(span->count > 0);
        assert_true(!spec->apps[i]->count || span->count == spec->apps[i]->count);
        for (uint32_t end = rank + span->count; rank < end; rank++) {
            assert_ptr_equal(layout_span_of(layout, rank), span);
            assert_true(may_use(spec->apps[i],
                                layout_host_name(&arena, layout, layout_host_of(layout, rank))));
        }
    }
    assert_int_equal(rank, layout->size);
}

static void check_slots(enum place_mode mode)
{
    Oversubscribe wish = spec->mapping->oversubscribe;
    for (size_t i = 0; i < layout->n_hosts; i++) {
        uint32_t ranks = layout_rank_count(layout, i), slots = layout_slots(layout, i);
        const struct host_resources *resource = &resources[layout_daemon(layout, i)];
        bool may_oversubscribe =
            mode == PLACE_NOW ? wish != OVERSUBSCRIBE__FORBID
                              : wish == OVERSUBSCRIBE__ALLOW && resource->free == resource->slots;
        assert_true(resource->slots > 0);
        assert_int_equal(slots, ranks * mapping_rank_slots(spec->mapping, resource->cpus_per_slot));
        assert_true(slots <= resource->free || may_oversubscribe);
    }
    assert_true(!spec->mapping->nodes || layout->n_hosts == spec->mapping->nodes);
}

static void layouts_are_whole_and_fit(void **state)
{
    unsigned placed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        make_random_job();
        enum place_mode mode = pick(2) ? PLACE_NOW : PLACE_QUEUED;
        enum place_result result = place(mode);
        assert_false(mode == PLACE_NOW && result == PLACE_LATER);
        if (result != PLACED)
            continue;
        check_views();
        check_apps();
        check_slots(mode);
        placed++;
    }
    assert_true(placed > ROUNDS / 4);
}

static void other_jobs_only_delay_a_queued_one(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        make_random_job();
        enum place_result busy = place(PLACE_QUEUED);
        uint32_t size = busy == PLACED ? layout->size : 0;
        for (size_t i = 0; i < resource_count; i++)
            resources[i].free = resources[i].slots;
        assert_int_equal(place(PLACE_QUEUED), busy == PLACE_REFUSED ? PLACE_REFUSED : PLACED);
        assert_true(!size || size == layout->size);
    }
}

/* The host of each rank is what going round the list one rank at a time gives. */
static void ranks_go_round_an_order(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        arena_clear(&arena);
        begin("a:3,b:4,c:2,d:5", NULL);
        HostOrder *order = spec->host_order = PB_NEW(&arena, host_order);
        char one_round[32] = "", *end = one_round;
        for (size_t i = 0; i < resource_count; i++)
            PB_APPEND(&arena, order, names, (char *)resources[i].name);
        for (uint32_t runs = 1 + pick(6); runs; runs--) {
            uint32_t host = pick(4), ranks = pick(4), count = ranks ? ranks : resources[host].slots;
            PB_APPEND(&arena, order, hosts, host);
            PB_APPEND(&arena, order, ranks, ranks);
            end = (char *)memset(end, *resources[host].name, count) + count;
        }
        uint32_t first = pick(20), second = first ? pick(9) : 0, on_host[4] = {0};
        add_app(first, NULL);
        if (second)
            add_app(second, NULL);
        const char *hosts = outcome(PLACE_NOW);
        assert_int_equal(strlen(hosts), first ? first + second : strlen(one_round));
        bool fits = true;
        for (size_t rank = 0; hosts[rank]; rank++) {
            assert_int_equal(hosts[rank], one_round[rank % strlen(one_round)]);
            fits &= ++on_host[hosts[rank] - 'a'] <= resources[hosts[rank] - 'a'].slots;
        }
        check_views();
        resources[0].free = 0;
        assert_int_equal(place(PLACE_QUEUED), !fits        ? PLACE_REFUSED
                                              : on_host[0] ? PLACE_LATER
                                                           : PLACED);
    }
}

/* Gives out one thing as apportion() is defined to. */
static bool give_one(struct portion *portions, size_t count)
{
    struct portion *best = NULL;
    for (struct portion *each = portions; each < portions + count; each++)
        if (each->given < each->most &&
            (!best || (each->held + each->given + 1) * best->weight <
                          (best->held + best->given + 1) * each->weight))
            best = each;
    return best && ++best->given;
}

static void apportioning_is_like_giving_one_by_one(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct portion quick[5], slow[5];
        for (size_t i = 0; i < COUNT_OF(quick); i++)
            quick[i] = slow[i] = (struct portion){1 + pick(9), pick(6), pick(20)};
        uint32_t things = pick(60), left = things;
        while (left && give_one(slow, COUNT_OF(slow)))
            left--;
        assert_int_equal(apportion(quick, COUNT_OF(quick), things), left);
        assert_memory_equal(quick, slow, sizeof quick);
    }
}

/* The next in a row, or else any. */
static void make_random_host(struct host_resources *host, uint32_t *form, uint32_t *number)
{
    static const struct {
        const char *before;
        int digits;
        const char *behind;
    } forms[] = {{"n", 0, ""},          {"n", 2, ""},       {"me@r1n", 3, "-ib.example.org"},
                 {"10.0.0.", 0, ""},    {"fe80::", 0, "a"}, {"x99999999", 0, ""},
                 {"n", 0, ".rack1.org"}};
    *form = pick(8) ? *form : pick(COUNT_OF(forms));
    *number = pick(8) ? *number + 1 : pick(120);
    host->name = arena_printf(&arena, "%s%0*u%s", forms[*form].before, forms[*form].digits, *number,
                              forms[*form].behind);
    host->name = pick(20) ? host->name : "big";
    host->free = host->slots = pick(8) ? 2 : 1 + pick(4);
    host->gpus.declared = pick(8) ? 0 : (int32_t)pick(4) - 1;
}

static void runs_give_back_every_host(void **state)
{
    for (int round = 0; round < ROUNDS / 10; round++) {
        arena_clear(&arena);
        begin(arena_printf(&arena, "h[0-%u]", pick(60)), NULL);
        for (uint32_t i = 0, form = 0, number = 0, daemon = 0; i < resource_count; i++) {
            make_random_host(&resources[i], &form, &number);
            resources[i].daemon = daemon += pick(8) ? 1 : 3;
        }
        add_app(0, NULL);
        assert_int_equal(place(PLACE_NOW), PLACED);
        assert_int_equal(layout->n_hosts, resource_count);
        for (uint32_t i = 0; i < resource_count; i++) {
            assert_string_equal(layout_host_name(&arena, layout, i), resources[i].name);
            assert_int_equal(layout_daemon(layout, i), resources[i].daemon);
            assert_int_equal(layout_rank_count(layout, i), resources[i].slots);
            assert_int_equal(layout_declared_gpus(layout, i), resources[i].gpus.declared);
            assert_int_equal(layout_find_daemon(layout, resources[i].daemon), i);
            bool has_next =
                i + 1 < resource_count && resources[i + 1].daemon == resources[i].daemon + 1;
            assert_int_equal(layout_find_daemon(layout, resources[i].daemon + 1),
                             has_next ? (int)i + 1 : -1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layouts_are_whole_and_fit),
        cmocka_unit_test(other_jobs_only_delay_a_queued_one),
        cmocka_unit_test(runs_give_back_every_host),
        cmocka_unit_test(ranks_go_round_an_order),
        cmocka_unit_test(apportioning_is_like_giving_one_by_one),
    };
    return cmocka_run_group_tests(tests, NULL, clear_arena);
}
