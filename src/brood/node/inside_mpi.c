#include "node/inside_mpi.h"

#include "base/work.h"
#include "node/jobs.h"
#include "process/procfs.h"

struct probe {
    struct node *node;
    uint32_t job;
    pid_t *ranks;
    bool inside;
};

static bool has_transport(pid_t pid)
{
    struct open_file *files = procfs_open_files(pid);
    unsigned sockets = 0;
    FOR_EACH (file, files)
        sockets += S_ISSOCK(file->status.st_mode);
    arrfree(files);
    return sockets > 1 /* PMI's */ || procfs_writes_shared_memory(pid);
}

static void read_procfs(void *context)
{
    struct probe *probe = context;
    FOR_EACH (rank, probe->ranks) {
        pid_t *tree = probe->inside ? NULL : procfs_tree(*rank);
        FOR_EACH (pid, tree)
            probe->inside = probe->inside || has_transport(*pid);
        arrfree(tree);
    }
}

static void report(void *context)
{
    struct probe *probe = context;
    if (probe->inside && local_job_find(probe->node, probe->job))
        tell_head(probe->node, PB(milestone, .job = probe->job, .inside_mpi = true));
    arrfree(probe->ranks);
    free(probe);
}

void inside_mpi_probe(const struct local_job *job)
{
    struct probe *probe = NEW(struct probe);
    probe->node = job->node;
    probe->job = job->id;
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++)
        if (rank->pid && !rank->exited && rank->stage == STAGE__IN_PMI)
            arrput(probe->ranks, rank->pid);
    work_start(read_procfs, report, probe);
}
