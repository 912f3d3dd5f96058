#include "pmi/topology_file.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/install.h"
#include "base/work.h"
#include "process/child.h"
#include "process/orphans.h"
#include "process/scratch.h"

static struct {
    char *path;
    bool in_the_making, made;
    void (*ready)(void);
} file;

static void on_written(void *context, int wait_status)
{
    file.in_the_making = false;
    file.made = wait_status == 0;
    file.ready();
}

static void on_started(void *context, const struct error *failure)
{
    if (failure)
        on_written(NULL, W_EXITCODE(failure->status, 0));
}

/* Without the folder there is no file, and each rank looks for itself. */
static void make_folder(void *context)
{
    struct error ignored;
    scratch_create(&ignored);
}

static void start_helper(void *context)
{
    file.path = xprintf("%s/topology.xml", scratch_folder());
    char *argv[] = {install_helper("brood-topology"), file.path, NULL};
    struct child_plan plan = {.argv = argv};
    orphans_mark(&plan, NO_JOB);
    child_plan_fd(&plan, null_fd(), STDERR_FILENO);
    child_spawn(&plan, (struct child_events){on_started, on_written}, NULL);
    free(argv[0]);
}

bool topology_file_make(void (*ready)(void))
{
    if (!file.ready) {
        file.ready = ready;
        file.in_the_making = true;
        work_start(make_folder, start_helper, NULL);
    }
    return file.in_the_making;
}

const char *topology_file_path(void)
{
    return file.made ? file.path : NULL;
}
