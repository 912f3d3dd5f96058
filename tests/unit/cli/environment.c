/* Options that set variables, and variables that stand for options. */
#include "parsing.h"

static void check(const char *line, const char *overrides, const char *apps)
{
    const JobSpec *job = parse(line);
    assert_string_equal(JOINED(job->context, overrides), overrides);
    assert_string_equal(show_apps(job), apps);
}

static void variables_go_to_their_group_or_to_the_family(void **state)
{
    check("run -x A=1 -env B '' -genv C=3 --unset-env D p", "C=3 D A=1 B=", "(0 p)");
    check("run -x A=1 p : -genv B 2 -env C=3 q", "B=2", "(1 A=1 p)(1 C=3 q)");
    check("A=1 AB=2 XA=3 XB=4 run -x A -x MISSING -x 'X*' p", "A=1 XA=3 XB=4", "(0 p)");
    assert_refused("run -x =1 p", "expected NAME or NAME=VALUE");
}

static void a_list_keeps_back_the_other_variables(void **state)
{
    check("A=1 B=2 run -genv B 3 -genvlist A p", "PATH A=1 B B=3", "(0 p)");
    assert_string_equal(invocation.job->apps[0]->path, "/bin");
    check("A=1 run -genv G 1 -envnone p : q", "G=1", "(1 PATH A G=1 p)(1 q)");
    check("run -genvnone -genvall p", "", "(0 p)");
}

static void mca_parameters_reach_ranks_or_steer_brood(void **state)
{
    check("run --mca btl ^openib -pmixmca gds hash --mca plm_rsh_no_tree_spawn 1 p",
          "'OMPI_MCA_btl=^openib' PMIX_MCA_gds=hash", "(0 p)");
    check("run --mca rmaps_base_oversubscribe true --mca mca_base_env_list 'A=1;PATH' p",
          "A=1 PATH=/bin", "(0 p)");
    assert_int_equal(invocation.job->mapping->oversubscribe, OVERSUBSCRIBE__ALLOW);
    assert_refused("run --mca rmaps seq p", "rmaps steers Open MPI's own launcher");
    assert_refused("run --mca plm alps p", "--mca: plm: expected ssh");
}

static void options_win_over_variables(void **state)
{
    assert_int_equal(parse("MPIEXEC_TIMEOUT=3 run p")->timeout_ms, 3000);
    assert_int_equal(parse("MPIEXEC_TIMEOUT=3 run --timeout 0 p")->timeout_ms, 0);
    assert_int_equal(parse("MPIEXEC_UNIVERSE_SIZE=9 run p")->context->usize, 9);
    assert_true(parse("BROOD_NO_FABRIC=1 run p")->context->no_fabric);
    assert_false(parse("BROOD_NO_FABRIC=0 run p")->context->no_fabric);
    const Mapping *mapping =
        parse("PRTE_MCA_rmaps_default_mapping_policy=ppr:2:numa run --map-by core p")->mapping;
    assert_int_equal(mapping->per_object, 0);
    parse("BROOD_DVM= run p");
    assert_null(invocation.dvm_name);
}

static void a_wrong_variable_stops_only_the_commands_that_read_it(void **state)
{
    assert_refused("MPIEXEC_TIMEOUT=soon run p", "$MPIEXEC_TIMEOUT: expected a time");
    assert_true(try_parse("MPIEXEC_TIMEOUT=soon ps"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_go_to_their_group_or_to_the_family),
        cmocka_unit_test(a_list_keeps_back_the_other_variables),
        cmocka_unit_test(mca_parameters_reach_ranks_or_steer_brood),
        cmocka_unit_test(options_win_over_variables),
        cmocka_unit_test(a_wrong_variable_stops_only_the_commands_that_read_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
