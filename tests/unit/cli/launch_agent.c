/* Which launch agent a command line and its environment choose. */
#include <fcntl.h>
#include <sys/stat.h>

#include "parsing.h"

#define SLURM "SLURM_JOB_ID=1 SLURM_JOB_NODELIST=s[1-2] "
#define LSF "LSB_JOBID=1 LSB_HOSTS='s1 s2' "

static char folder[] = "/tmp/brood-agents-XXXXXX";

static int install_agents(void **state)
{
    assert_non_null(mkdtemp(folder));
    close(creat(TEXT("%s/srun", folder), S_IRWXU));
    close(creat(TEXT("%s/blaunch", folder), S_IRWXU));
    return chdir(folder);
}

static int remove_agents(void **state)
{
    folder_remove(folder);
    return 0;
}

/* As in "ssh -v; ./srun -v; falls back". */
static const char *chosen(const char *line)
{
    parse(TEXT("PATH=. %s p", line));
    const Scheduler *scheduler = invocation.dvm->scheduler;
    const char *rsh = JOINED(invocation.dvm, rsh);
    if (!scheduler)
        return rsh;
    assert_int_equal(scheduler->n_hosts, 2);
    return TEXT("%s; %s%s", rsh, JOINED(scheduler, command),
                scheduler->may_fall_back ? "; falls back" : "");
}

static void check_rows(const char *const (*rows)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!text_equal(chosen(rows[i][0]), rows[i][1]))
            fail_msg("%s: %s", rows[i][0], chosen(rows[i][0]));
}

static void the_allocation_chooses_its_agent(void **state)
{
    static const char *const rows[][2] = {
        {SLURM "run", "ssh; ./srun"},
        {SLURM "run --rsh-options -v", "ssh -v; ./srun"},
        {SLURM "PATH=/missing run", "ssh"},
        {LSF "run", "ssh; ./blaunch; falls back"},
        {LSF "PATH=/missing LSF_BINDIR=. run", "ssh; ./blaunch; falls back"},
    };
    check_rows(rows, COUNT_OF(rows));
}

static void a_remote_shell_that_is_chosen_is_used(void **state)
{
    static const char *const rows[][2] = {
        {SLURM "run -launcher ssh", "ssh"},
        {SLURM "run --mca plm rsh", "ssh"},
        {SLURM "BROOD_RSH='my -o \"A b\"' run", "my -o 'A b'"},
        {SLURM "BROOD_RSH=my run --rsh other", "other"},
        {SLURM "OMPI_MCA_plm_rsh_agent='oarsh : ssh' run -mca plm_rsh_args '-p 22'", "oarsh -p 22"},
        {LSF "run -launcher rsh", "rsh"},
        {SLURM "HYDRA_BOOTSTRAP=slurm run --rsh ssh", "ssh"},
    };
    check_rows(rows, COUNT_OF(rows));
    assert_refused("run --rsh ' ' p", "the remote shell");
}

static void an_agent_that_is_named_gets_the_options(void **state)
{
    static const char *const rows[][2] = {
        {SLURM "run -launcher slurm -bootstrap-exec-args -v", "ssh; ./srun -v"},
        {SLURM "HYDRA_BOOTSTRAP=ssh run -launcher slurm", "ssh; ./srun"},
        {SLURM "run --rsh '/opt/srun -v'", "ssh; /opt/srun -v"},
        {LSF "run -launcher lsf", "ssh; ./blaunch"},
        {LSF "run --rsh blaunch", "ssh; blaunch"},
        {"run --rsh blaunch", "ssh"},
    };
    check_rows(rows, COUNT_OF(rows));
    assert_refused("run -launcher process-pigeon p", "process-pigeon");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_allocation_chooses_its_agent),
        cmocka_unit_test(a_remote_shell_that_is_chosen_is_used),
        cmocka_unit_test(an_agent_that_is_named_gets_the_options),
    };
    return cmocka_run_group_tests(tests, install_agents, remove_agents);
}
