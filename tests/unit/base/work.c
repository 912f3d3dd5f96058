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

static void note_done(void *done)
{
    *(bool *)done = true;
    loop_stop();
}

static void a_quiet_task_is_done_whether_or_not_it_is_collected(void **state)
{
    /* Collected never, while it runs, and when it may have ended. */
    for (int round = 0; round < 30; round++) {
        bool done = false;
        work_start_quietly(wait_for_release, note_done, &done);
        if (round % 3 == 1)
            work_collect();
        sem_post(&released);
        if (round % 3 == 2)
            work_collect();
        loop_run();
        assert_true(done);
    }
}

static void post_release(void *unused)
{
    sem_post(&released);
}

static void a_quiet_task_that_takes_long_wakes_the_loop(void **state)
{
    bool done = false;
    struct loop_event *timer = loop_timer(post_release, NULL);
    work_start_quietly(wait_for_release, note_done, &done);
    loop_event_after(timer, 50);
    loop_run();
    assert_true(done);
    loop_event_destroy(timer);
}

int main(void)
{
    sem_init(&released, 0, 0);
    loop_init(LOOP_MANY_DESCRIPTORS);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_of_tasks_shares_few_threads),
        cmocka_unit_test(a_task_runs_though_many_before_it_are_held_up),
        cmocka_unit_test(a_quiet_task_is_done_whether_or_not_it_is_collected),
        cmocka_unit_test(a_quiet_task_that_takes_long_wakes_the_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
