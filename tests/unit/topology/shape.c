/* This machine's own topology. The shape is read once in a process, so each case has its own. */
#include <sys/wait.h>
#include <unistd.h>

#include "topology/cpu_mask.h"
#include "topology/cpu_table.h"
#include "topology/shape.h"
#include "unit.h"

static bool agrees_with_hwloc(const struct cpu_mask *mask)
{
    struct error error;
    sched_setaffinity(0, sizeof *mask, mask->sets);
    const Shape *quick = shape_of_this_host();
    const struct cpu_table *table = cpu_table_of_this_host(&error);
    Shape full = table ? cpu_table_shape(table) : (Shape){0};
    return quick->threads == (uint32_t)CPU_COUNT_S(sizeof *mask, mask->sets) &&
           quick->threads == full.threads && quick->cores == full.cores &&
           quick->numas == full.numas && quick->packages == full.packages;
}

static void check_in_child(const struct cpu_mask *mask)
{
    pid_t child = fork();
    if (!child)
        _exit(!agrees_with_hwloc(mask));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void the_quick_shape_agrees_with_hwloc(void **state)
{
    struct cpu_mask mask = cpu_mask_of_process();
    check_in_child(&mask);
    /* Again with every second CPU taken away. */
    for (int cpu = MAX_CPUS - 1, seen = 0; cpu >= 0; cpu--)
        if (CPU_ISSET_S(cpu, sizeof mask, mask.sets) && seen++ % 2)
            CPU_CLR_S(cpu, sizeof mask, mask.sets);
    check_in_child(&mask);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_quick_shape_agrees_with_hwloc)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
