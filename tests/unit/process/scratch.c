/* A daemon's folder in /dev/shm, while threads still make folders for jobs in it. */
#include <pthread.h>
#include <unistd.h>

#include "base/text.h"
#include "process/scratch.h"
#include "unit.h"

static void *create(void *path)
{
    scratch_create_in_shm(path);
    return NULL;
}

static void a_folder_is_made_until_the_daemon_has_removed_its_own(void **state)
{
    static char *job;
    scratch_choose(NULL);
    job = xprintf("%s/job", scratch_shm_folder());
    scratch_create_in_shm(job);
    assert_int_equal(access(job, F_OK), 0);
    scratch_remove();
    pthread_t late;
    assert_int_equal(pthread_create(&late, NULL, create, job), 0);
    pthread_detach(late);
    usleep(100000);
    assert_int_equal(access(scratch_shm_folder(), F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_is_made_until_the_daemon_has_removed_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
