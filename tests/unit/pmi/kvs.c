#include "pmi/kvs.h"

#include "base/containers.h"
#include "unit.h"

enum {
    KEYS = 200
};

/* Two daemons put random keys, and a third hears of them at each barrier. */
static void the_last_value_of_each_key_stays_and_the_others_go(void **state)
{
    struct kvs senders[2] = {0}, receiver = {0};
    struct arena arena = {0};
    const char *expected[KEYS] = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct kvs *sender = &senders[round % 2];
        for (uint32_t puts = random_below(&seed, 20); puts; puts--) {
            uint32_t key = random_below(&seed, KEYS);
            expected[key] = arena_printf(&arena, "%.*u", (int)random_below(&seed, 30), puts - 1);
            kvs_put(sender, arena_printf(&arena, "%u", key), expected[key]);
            assert_string_equal(kvs_get(sender, arena_printf(&arena, "%u", key)), expected[key]);
        }
        struct blob *data = kvs_take_new(sender);
        kvs_merge(&receiver, data);
        blob_release(data);
        for (uint32_t key = 0; key < KEYS; key++) {
            const char *value = kvs_get(&receiver, arena_printf(&arena, "%u", key));
            assert_string_equal(value ? value : "none", expected[key] ? expected[key] : "none");
        }
        assert_in_range(receiver.bytes, 0, 2 * KEYS * 34);
    }
    kvs_clear(&senders[0]);
    kvs_clear(&senders[1]);
    kvs_clear(&receiver);
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_value_of_each_key_stays_and_the_others_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
