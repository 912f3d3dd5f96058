#include "base/work.h"

#include <semaphore.h>
#include <stdatomic.h>

#include "unit.h"

enum {
    TASKS = 600
};

static atomic_int threads_seen;
static int unfinished;
static sem_t released;

static void wait_for_release(void *unused)
{
    static _Thread_local bool seen;
    threads_seen += !seen;
    seen = true;
    sem_wait(&released);
}

static void release_all(void *unused)
{
    for (int i = 0; i < TASKS; i++)
        sem_post(&released);
}

static void on_done(void *unused)
{
    if (!--unfinished)
        loop_stop();
}

static void start(loop_callback *work, int count)
{
    unfinished += count;
    while (count-- > 0)
        work_start(work, on_done, NULL);
}

static void a_burst_of_tasks_shares_few_threads(void **state)
{
    start(wait_for_release, TASKS);
    release_all(NULL);
    loop_run();
    assert_in_range(threads_seen, 1, TASKS / 2);
}

static void a_task_runs_though_many_before_it_are_held_up(void **state)
{
    start(wait_for_release, TASKS);
    start(release_all, 1);
    loop_run();
    assert_int_equal(unfinished, 0);
}

int main(void)
{
    sem_init(&released, 0, 0);
    loop_init(LOOP_MANY_DESCRIPTORS);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_of_tasks_shares_few_threads),
        cmocka_unit_test(a_task_runs_though_many_before_it_are_held_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
