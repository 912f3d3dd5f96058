/* Which channels of a child reach a watcher. */
#include "model/inheritance.h"
#include "unit.h"

enum {
    OUT = CHANNEL__STDOUT,
    ERR = CHANNEL__STDERR,
    NOTICE = CHANNEL__NOTICE,
    ALL = ALL_CHANNELS,
};

static void a_child_inherits_unless_that_is_refused(void **state)
{
    assert_int_equal(inherited_channels(ALL, ALL, PB(forwarding), false), ALL);
    assert_int_equal(inherited_channels(ALL, ERR | NOTICE, PB(forwarding), false), ERR | NOTICE);
    assert_int_equal(inherited_channels(ALL, ALL, PB(forwarding), true), NOTICE);
    assert_int_equal(inherited_channels(ALL, ALL, PB(forwarding, .no_inherit = true), false),
                     NOTICE);
}

static void naming_one_channel_settles_all(void **state)
{
    const Forwarding *out = PB(forwarding, .named = true, .channels = OUT, .no_inherit = true);
    assert_int_equal(inherited_channels(ALL, ALL, out, true), OUT | NOTICE);
    assert_int_equal(inherited_channels(ALL, ERR, out, false), OUT);
    assert_int_equal(inherited_channels(ERR, ERR, out, false), 0);
    assert_int_equal(inherited_channels(ALL, ALL, PB(forwarding, .named = true), false), NOTICE);
}

static void down_any_line_of_spawns_a_watcher_gets_no_more_than_it_wants(void **state)
{
    for (uint64_t seed = 0, round = 0; round < 2000; round++) {
        uint32_t wanted = random_below(&seed, ALL + 1), parent = wanted;
        for (int depth = 0; depth < 5; depth++) {
            Forwarding request = FORWARDING__INIT;
            request.named = random_below(&seed, 2);
            request.channels = random_below(&seed, ALL + 1);
            request.no_inherit = !random_below(&seed, 4);
            uint32_t child = inherited_channels(wanted, parent, &request, round % 4 == 0);
            assert_int_equal(child & ~wanted, 0);
            assert_int_equal(child & NOTICE, wanted & NOTICE);
            assert_true(parent & DATA_CHANNELS || !(child & DATA_CHANNELS));
            parent = child;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_inherits_unless_that_is_refused),
        cmocka_unit_test(naming_one_channel_settles_all),
        cmocka_unit_test(down_any_line_of_spawns_a_watcher_gets_no_more_than_it_wants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
