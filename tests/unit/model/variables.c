/* Which variables do not travel. */
#include "model/variables.h"
#include "base/memory.h"
#include "unit.h"

static void assert_all(const char *const *entries, bool per_host, bool from_launcher)
{
    for (; *entries; entries++)
        if (variable_is_per_host(*entries) != per_host ||
            variable_is_from_launcher(*entries) != from_launcher)
            fail_msg("wrong about %s", *entries);
}

static void some_belong_to_one_host(void **state)
{
    assert_all((const char *[]){"HOSTNAME=a", "DISPLAY=", "SSH_AUTH_SOCK=/s", "XDG_SESSION_ID=3",
                                "CUDA_VISIBLE_DEVICES=0", "SLURMD_NODENAME=a", "SLINGSHOT_VNIS=7",
                                NULL},
               true, false);
}

static void some_belong_to_an_enclosing_launcher(void **state)
{
    assert_all((const char *[]){"BROOD_DVM=d", "BROOD_LOCAL_RANK=1", "PMI_FD=9", "PMIX_RANK=0",
                                "OMPI_COMM_WORLD_SIZE=2", "OMPI_PARENT_PORT=p", "SLURM_PROCID=0",
                                "FLUX_TASK_RANK=0", NULL},
               false, true);
}

static void settings_and_names_that_only_look_alike_travel(void **state)
{
    assert_all((const char *[]){"PMIX_MCA_gds=hash", "OMPI_MCA_btl=tcp", "BROOD_RSH=ssh",
                                "SLURM_JOB_ID=1", "PSM2_DEVICES=self", "HOSTFILE=f", "HOSTNAMES=a",
                                "MY_DISPLAY=1", "X=PMI_FD=9", "BROOD_JOBS=2", "HOST", "",
                                "OMPI_MCA_ess_base_stream_buffering=2", NULL},
               false, false);
}

static void the_last_entry_of_a_name_counts(void **state)
{
    char *entries[] = {"A=1", "AB=2", "B=3", "A=x=y", "B"};
    assert_string_equal(variable_value(variables_find(entries, 5, "A")), "x=y");
    assert_string_equal(variables_find(entries, 5, "AB=other"), "AB=2");
    assert_string_equal(variables_find(entries, 5, "B"), "B");
    assert_null(variable_value("B"));
    assert_null(variables_find(entries, 5, "ABC"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_entry_of_a_name_counts),
        cmocka_unit_test(some_belong_to_one_host),
        cmocka_unit_test(some_belong_to_an_enclosing_launcher),
        cmocka_unit_test(settings_and_names_that_only_look_alike_travel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
