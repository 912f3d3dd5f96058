/* What schedulers say in the environment. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "formats/allocation.h"
#include "hosts.h"

static struct allocation allocation;

/* `settings` are NAME=VALUE with semicolons between them. */
static bool read_with(const char *settings)
{
    clearenv();
    for (char *rest = arena_strdup(&arena, settings); rest && *rest;) {
        char *value = strsep(&rest, ";");
        const char *name = strsep(&value, "=");
        setenv(name, value, 1);
    }
    return allocation_read(&arena, &allocation, &error);
}

static bool read_with_file(const char *variable, const char *text)
{
    int fd = memfd_create("hosts", 0);
    assert_true(fd_write_all(fd, text, strlen(text)));
    bool ok = read_with(arena_printf(&arena, "%s=/proc/self/fd/%d", variable, fd));
    close(fd);
    return ok;
}

static void slurm_slots_are_the_jobs_tasks(void **state)
{
    static const char *const cases[][2] = {
        {"SLURM_TASKS_PER_NODE=3(x2),1;SLURM_JOB_CPUS_PER_NODE=4(x3)", "n1=3 n2=3 n5=1"},
        {"SLURM_JOB_CPUS_PER_NODE=4,2(x2)", "n1=4 n2=2 n5=2"},
        {"SLURM_JOB_CPUS_PER_NODE=4,2,1;SLURM_CPUS_PER_TASK=2", "n1=2 n2=1 n5=1"},
        {"SLURM_TASKS_PER_NODE=1;SLURM_JOB_CPUS_PER_NODE=4(x3)", "n1=4 n2=4 n5=4"},
        {"SLURM_STEP_ID=0;SLURM_TASKS_PER_NODE=1(x3);SLURM_JOB_CPUS_PER_NODE=4(x3)",
         "n1=4 n2=4 n5=4"},
        {"SLURM_STEP_ID=4294967290;SLURM_TASKS_PER_NODE=1(x3);SLURM_JOB_CPUS_PER_NODE=4(x3)",
         "n1=1 n2=1 n5=1"},
        {"PBS_NODEFILE=/missing", "n1=0 n2=0 n5=0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(read_with(
            arena_printf(&arena, "SLURM_JOB_ID=7;SLURM_JOB_NODELIST=n[1-2,5];%s", cases[i][0])));
        assert_string_equal(spell(&allocation.list), cases[i][1]);
        assert_int_equal(allocation.agent, AGENT__SRUN);
    }
}

static void other_schedulers_are_read(void **state)
{
    assert_true(read_with_file("PBS_NODEFILE", "a\na\nb\n"));
    assert_string_equal(spell(&allocation.list), "a=2 b=1");
    assert_true(read_with_file("LSB_DJOB_HOSTFILE", "a\nb\nb\n"));
    assert_string_equal(spell(&allocation.list), "a=1 b=2");
    assert_true(read_with("LSB_MCPU_HOSTS=a 4 b 2 a 1 ;LSB_HOSTS=c"));
    assert_string_equal(spell(&allocation.list), "a=5 b=2");
    assert_true(read_with("LSB_HOSTS=a a b"));
    assert_string_equal(spell(&allocation.list), "a=2 b=1");
    assert_true(read_with_file("PE_HOSTFILE", "a 2 all.q@a UNDEFINED\r\n\nb\t3 all.q@b 0,1:0,2"));
    assert_string_equal(spell(&allocation.list), "a=2 b=3");
}

static void a_slurm_slot_has_the_cpus_of_a_task(void **state)
{
    static const struct {
        const char *settings;
        uint32_t cpus;
    } cases[] = {
        {"SLURM_TASKS_PER_NODE=4;SLURM_JOB_CPUS_PER_NODE=4", 1},
        {"SLURM_TASKS_PER_NODE=4;SLURM_JOB_CPUS_PER_NODE=16;SLURM_CPUS_PER_TASK=4", 4},
        {"SLURM_TASKS_PER_NODE=4;SLURM_JOB_CPUS_PER_NODE=130", 32},
        {"SLURM_TASKS_PER_NODE=8;SLURM_JOB_CPUS_PER_NODE=1", 1},
        {"SLURM_TASKS_PER_NODE=2;SLURM_CPUS_PER_TASK=3", 3},
        {"SLURM_STEP_ID=0;SLURM_JOB_CPUS_PER_NODE=8;SLURM_CPUS_PER_TASK=2", 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(read_with(arena_printf(&arena, "SLURM_JOB_NODELIST=a;%s", cases[i].settings)));
        assert_int_equal(allocation.list.hosts[0]->cpus_per_slot, cases[i].cpus);
    }
}

static void all_components_of_a_heterogeneous_job_count(void **state)
{
    assert_true(read_with("SLURM_JOB_ID=7;SLURM_STEP_ID=0;SLURM_JOB_NODELIST=z;SLURM_HET_SIZE=2;"
                          "SLURM_JOB_NODELIST_HET_GROUP_0=z;SLURM_TASKS_PER_NODE_HET_GROUP_0=1;"
                          "SLURM_JOB_NODELIST_HET_GROUP_1=n[1-2];SLURM_CPUS_PER_TASK_HET_GROUP_1=2;"
                          "SLURM_TASKS_PER_NODE_HET_GROUP_1=3,1"));
    assert_string_equal(spell(&allocation.list), "z=1 n1=3 n2=1");
    assert_memory_equal(allocation.components, ((uint32_t[]){0, 1, 1}), 3 * sizeof(uint32_t));
    assert_int_equal(allocation.list.hosts[2]->cpus_per_slot, 2);
    assert_int_equal(allocation.agent, AGENT__SRUN);
}

static void an_agent_needs_a_job_of_its_own_scheduler(void **state)
{
    assert_true(read_with("LSB_HOSTS=a;LSB_JOBID=1"));
    assert_int_equal(allocation.agent, AGENT__BLAUNCH);
    assert_true(read_with("LSB_HOSTS=a;JOB_ID=1"));
    assert_int_equal(allocation.agent, AGENT__REMOTE_SHELL);
    assert_true(read_with("SLURM_JOB_NODELIST=a"));
    assert_int_equal(allocation.agent, AGENT__REMOTE_SHELL);
}

static void no_scheduler_gives_no_hosts(void **state)
{
    assert_true(read_with("SLURM_JOB_NODELIST=;PBS_NODEFILE="));
    assert_int_equal(allocation.list.count, 0);
}

static void mistakes_name_the_variable(void **state)
{
    static const char *const cases[][2] = {
        {"SLURM_JOB_NODELIST=n[1-", "SLURM_JOB_NODELIST: 'n[1-'"},
        {"SLURM_JOB_NODELIST=a;SLURM_TASKS_PER_NODE=2(x", "SLURM_TASKS_PER_NODE is '2(x'"},
        {"SLURM_JOB_NODELIST=a;SLURM_TASKS_PER_NODE=2,", "SLURM_TASKS_PER_NODE"},
        {"SLURM_HET_SIZE=1", "SLURM_JOB_NODELIST_HET_GROUP_0 is not"},
        {"SLURM_HET_SIZE=1;SLURM_JOB_NODELIST_HET_GROUP_0=n[", "_HET_GROUP_0: 'n['"},
        {"PBS_NODEFILE=/missing", "PBS_NODEFILE: /missing"},
        {"PE_HOSTFILE=/dev/null", "PE_HOSTFILE names no host"},
        {"LSB_MCPU_HOSTS=a 2 b", "host b has no number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(read_with(cases[i][0]), cases[i][0], cases[i][1]);
    assert_refused(read_with_file("PE_HOSTFILE", "a 2\nb many\n"), "many", "line 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurm_slots_are_the_jobs_tasks),
        cmocka_unit_test(other_schedulers_are_read),
        cmocka_unit_test(a_slurm_slot_has_the_cpus_of_a_task),
        cmocka_unit_test(all_components_of_a_heterogeneous_job_count),
        cmocka_unit_test(an_agent_needs_a_job_of_its_own_scheduler),
        cmocka_unit_test(no_scheduler_gives_no_hosts),
        cmocka_unit_test(mistakes_name_the_variable),
    };
    return cmocka_run_group_tests(tests, NULL, clear_arena);
}
