#include "node/pmi_events.h"

#include <unistd.h>

#include "node/output_send.h"
#include "node/reports.h"
#include "pmi/server.h"
#include "process/child.h"

static struct rank *rank_at(void *job, uint32_t local)
{
    return &((struct local_job *)job)->ranks[local];
}

static void on_pmi_reached(void *job, uint32_t local, Stage stage)
{
    rank_reached(rank_at(job, local), stage);
}

static void on_pmi_aborted(void *job, uint32_t local, int code)
{
    rank_aborted(rank_at(job, local), code, "");
}

static void on_pmi_notice(void *job, uint32_t local, const char *text)
{
    rank_notice(rank_at(job, local), "%s", text);
}

/* Asking the kernel follows a rank that has changed its folder, as Open MPI's spawn does. */
static const char *folder_of_rank(void *job, uint32_t local, struct arena *arena)
{
    const struct child *child = rank_at(job, local)->child;
    char folder[PATH_MAX];
    ssize_t length = readlink(arena_printf(arena, "/proc/%d/cwd", child ? child_pid(child) : 0),
                              folder, sizeof folder);
    return length > 0 ? arena_strndup(arena, folder, (size_t)length)
                      : ((struct local_job *)job)->launch->spec->cwd;
}

const struct pmi_events rank_pmi_events = {on_pmi_reached, on_pmi_aborted, on_pmi_notice,
                                           folder_of_rank};
