/* Which hosts a DVM gets, which a group is narrowed to, and how they are reached. */
#include "parsing.h"

#define SLURM "SLURM_JOB_ID=1 SLURM_JOB_NODELIST=s[1-2] SLURM_TASKS_PER_NODE=3,1 "

static void check(const char *line, const char *dvm_hosts, const char *apps)
{
    const JobSpec *job = parse(line);
    const DvmSpec *dvm = invocation.dvm;
    assert_string_equal(dvm ? show_hosts(dvm->hosts, dvm->n_hosts) : "none", dvm_hosts);
    assert_string_equal(job ? show_apps(job) : "", apps);
}

static void a_private_dvm_has_all_hosts_named(void **state)
{
    check("run p", "localhost:0", "(0 p)");
    check("run -H a:2,b -H b p", "a:2,b:2", "(0 p)");
    check("run -H a:2,b -n 1 p : q", "a:2,b:1", "(1 p)(0 q)");
    check("run -H a p : -H b,a q", "a:2,b:1", "(1@a:1 p)(1@b:1,a:1 q)");
    check("run -n 1 p : -H b q", "localhost:0,b:1", "(1 p)(0@b:1 q)");
    check("run -H a,b -ppn 3 p", "a:3,b:3", "(0 p)");
    check("start -H a,b -ppn 3", "a:3,b:3", "");
}

static void host_chooses_among_those_of_a_file(void **state)
{
    const char *file = file_with("a slots=4\nb\n");
    check(TEXT("run --hostfile %s p", file), "a:4,b:0", "(0 p)");
    check(TEXT("run --hostfile %s -H a p", file), "a:4,b:0", "(0@a:1 p)");
    check("run -hosts a:2,b:2 -host b -n 1 p : q", "a:2,b:2", "(1@b:1 p)(0 q)");
    check(TEXT("HYDRA_HOST_FILE=%s run p", file), "a:4,b:1", "(0 p)");
    check("HYDRA_HOST_FILE=/missing run -H c p", "c:1", "(0 p)");
}

static void in_a_running_dvm_hosts_only_narrow(void **state)
{
    check(SLURM "BROOD_DVM=d run p", "none", "(0 p)");
    check("submit -H a,b -n 1 p : q", "none", "(1@a:1,b:1 p)(0@a:1,b:1 q)");
    assert_refused("run --dvm d --simulate-hosts 2 p", "for the DVM 'd'");
}

static void simulated_hosts_are_made_up_to_their_number(void **state)
{
    check("run --simulate-hosts 2 p", "sim1:0,sim2:0", "(0 p)");
    assert_true(invocation.dvm->simulated);
    check("run --simulate-hosts 2 -ppn 3 p", "sim1:3,sim2:3", "(0 p)");
    check("run --simulate-hosts 2 -H a,b:2 p", "a:1,b:2", "(0 p)");
    check("run --simulate-hosts 2 -H sim1:3 p", "sim1:3,sim2:0", "(0@sim1:3 p)");
    assert_refused("run --simulate-hosts 1 -H a,b p", "--simulate-hosts 1");
    assert_refused("run --simulate-hosts 65537 p", "limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_private_dvm_has_all_hosts_named),
        cmocka_unit_test(host_chooses_among_those_of_a_file),
        cmocka_unit_test(in_a_running_dvm_hosts_only_narrow),
        cmocka_unit_test(simulated_hosts_are_made_up_to_their_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
