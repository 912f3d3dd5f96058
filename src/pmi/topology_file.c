#include "pmi/topology_file.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/install.h"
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

bool topology_file_make(void (*ready)(void))
{
    static const uint32_t no_job = NO_JOB;
    if (file.path)
        return file.in_the_making;
    /* Without the file, each rank looks for itself. */
    struct error ignored;
    if (!scratch_create(&ignored))
        return false;
    file.path = xprintf("%s/topology.xml", scratch_folder());
    file.ready = ready;
    char *argv[] = {install_helper("brood-topology"), file.path, NULL};
    struct child_plan plan = {.argv = argv, .job = &no_job};
    child_plan_fd(&plan, null_fd(), STDERR_FILENO);
    file.in_the_making = child_start(&plan, on_written, NULL, &ignored) > 0;
    free(argv[0]);
    return file.in_the_making;
}

const char *topology_file_path(void)
{
    return file.made ? file.path : NULL;
}
