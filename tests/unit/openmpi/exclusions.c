#include "brood-openmpi/exclusions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "brood-openmpi/settings.h"
#include "unit.h"

static bool is_useless(const char *framework)
{
    return true;
}

static bool is_useful(const char *framework)
{
    return false;
}

static void check(struct facts facts, const char *framework, const char *given, const char *wanted)
{
    char *selection = exclusions_add(&facts, framework, given);
    assert_string_equal(selection ? selection : "stays", wanted);
    free(selection);
}

static void only_what_would_decline_is_excluded(void **state)
{
    struct facts bare = {{5, 0, 8}, 0, is_useless};
    check(bare, "btl", NULL, "^ofi,openib,uct,usnic");
    check(bare, "mtl", "", "^ofi,psm,psm2");
    check(bare, "mtl", "^psm2,portals4", "^psm2,portals4,ofi,psm");
    check(bare, "pml", "^ucx", "stays");
    check(bare, "pml", "ucx,ob1", "stays");
    check(bare, "osc", NULL, "^ucx");
    check((struct facts){{4, 1, 4}, 0, is_useless}, "osc", NULL, "stays");
    check((struct facts){{5, 0, 8}, 0, is_useful}, "mtl", NULL, "^psm,psm2");
    check((struct facts){{5, 0, 8}, TRANSPORT_OFI | TRANSPORT_UCX}, "btl", NULL, "^openib,usnic");
}

static void unknown_versions_are_left_alone(void **state)
{
    assert_true(exclusions_know((struct mca_version){4, 1, 1}));
    assert_true(exclusions_know((struct mca_version){5, 0, 0}));
    assert_false(exclusions_know((struct mca_version){4, 1, 0}));
    assert_false(exclusions_know((struct mca_version){4, 0, 7}));
    assert_false(exclusions_know((struct mca_version){5, 1, 0}));
    assert_false(exclusions_know((struct mca_version){6, 0, 0}));
}

static void a_selection_is_only_extended_and_only_once(void **state)
{
    static const char *const frameworks[] = {"btl", "mtl", "osc", "pml"};
    static const char *const names[] = {"ofi", "psm", "psm2", "sm", "tcp", "uct", "ucx", "ucx2"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char given[64] = "^self";
        for (uint32_t count = random_below(&seed, 5); count > 0; count--)
            sprintf(given + strlen(given), ",%s", names[random_below(&seed, 8)]);
        struct facts facts = {{5, 0, 0}, random_below(&seed, 32), is_useless};
        const char *framework = frameworks[random_below(&seed, 4)];
        char *selection = exclusions_add(&facts, framework, given);
        if (!selection)
            continue;
        assert_memory_equal(selection, given, strlen(given));
        assert_int_equal(selection[strlen(given)], ',');
        check(facts, framework, selection, "stays");
        free(selection);
    }
}

static void a_parameters_name_tells_its_transport(void **state)
{
    assert_int_equal(settings_in_line("  pml_ucx_tls = any\n"), TRANSPORT_UCX);
    assert_int_equal(settings_in_line("opal_common_ofi_provider_include=tcp"), TRANSPORT_OFI);
    assert_int_equal(settings_in_line("-x A=b -mca mtl_psm2_priority 9"), TRANSPORT_PSM);
    assert_int_equal(settings_in_line("btl = ^uct,openib,ofi"), 0);
    assert_int_equal(settings_in_line("orte_tmpdir_base = /my_ucx"), 0);
    assert_int_equal(settings_in_line(" # pml_ucx_tls = any"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_would_decline_is_excluded),
        cmocka_unit_test(unknown_versions_are_left_alone),
        cmocka_unit_test(a_selection_is_only_extended_and_only_once),
        cmocka_unit_test(a_parameters_name_tells_its_transport),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
