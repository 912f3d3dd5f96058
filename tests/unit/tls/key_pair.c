/* Secrets from X25519 keys. */
#include "brood-tls/key_pair.h"
#include "unit.h"

static void the_secret_follows_from_the_private_key(void **state)
{
    /* With the curve's base point for a peer, the secret is the own public key. */
    static const char base[] = "0900000000000000000000000000000000000000000000000000000000000000";
    char secret[KEY_SIZE];
    assert_false(key_pair_agree(base, secret));
    assert_true(key_pair_create());
    assert_true(key_pair_agree(base, secret));
    assert_string_equal(secret, key_pair_public());
}

static void keys_that_are_malformed_or_weak_are_refused(void **state)
{
    static const char *const keys[] = {
        NULL,
        "",
        "brood",
        "0900",
        "0000000000000000000000000000000000000000000000000000000000000000",
        "0100000000000000000000000000000000000000000000000000000000000000",
        "090000000000000000000000000000000000000000000000000000000000000000",
    };
    char secret[KEY_SIZE];
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_false(key_pair_agree(keys[i], secret));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_secret_follows_from_the_private_key),
        cmocka_unit_test(keys_that_are_malformed_or_weak_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
