/* Starts many children with one srun. It copies its stdin, and so the Welcome with the secret, to
 * each of them, and they call back on a direct connection. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/blob_queue.h"
#include "base/containers.h"
#include "base/files.h"
#include "formats/hostlist.h"
#include "tree/direct.h"
#include "tree/neighbour.h"
#include "tree/self.h"
#include "tree/tree.h"

static const char stage[] = "the daemon that srun was to start had not called back";

struct step {
    struct carrier *srun;
    uint32_t *daemons;
    struct blob_queue welcome;
    int input;
    struct trigger *writable;
};

static void close_input(struct step *step)
{
    trigger_destroy(step->writable);
    step->writable = NULL;
    fd_close(&step->input);
    blob_queue_clear(&step->welcome);
}

static void write_welcome(void *context)
{
    struct step *step = context;
    struct iovec rest;
    blob_queue_peek(&step->welcome, &rest, 1);
    ssize_t count = writev(step->input, &rest, 1);
    if (count > 0)
        blob_queue_drop(&step->welcome, (size_t)count);
    if (count <= 0 || blob_queue_is_empty(&step->welcome))
        close_input(step);
}

static void end_step(struct step *step, const char *reason)
{
    FOR_EACH (daemon, step->daemons) {
        struct neighbour *child = neighbour_find(*daemon);
        if (child && !child->up)
            neighbour_lose(child, reason);
    }
    close_input(step);
    arrfree(step->daemons);
    free(step);
    tree_release();
}

static void on_srun_ended(void *context)
{
    struct step *step = context;
    struct carrier *srun = step->srun;
    end_step(step, stage);
    carrier_destroy(srun);
}

/* With any of these the step would not get all of the job's CPUs on each host, or not start. */
static void forget_step_settings(void)
{
    static const char *const names[] = {
        "SRUN_CPUS_PER_TASK",  "SLURM_CPUS_PER_TASK",  "SLURM_TRES_PER_TASK",
        "SLURM_EXACT",         "SLURM_EXCLUSIVE",      "SLURM_CPU_BIND",
        "SLURM_CPU_BIND_LIST", "SLURM_CPU_BIND_TYPE",  "SLURM_CPU_BIND_VERBOSE",
        "SLURM_DISTRIBUTION",  "SLURM_NTASKS_PER_GPU", "SLURM_HOSTFILE",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
}

static bool run_srun(struct step *step, StartDaemon **children, size_t count, struct error *error)
{
    struct arena arena = {0};
    const char **names = ARENA_ARRAY(&arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = children[i]->host;
    char *argv[] = {"srun",
                    arena_printf(&arena, "--nodes=%zu", count),
                    arena_printf(&arena, "--ntasks=%zu", count),
                    arena_printf(&arena, "--nodelist=%s", hostlist_compress(&arena, names, count)),
                    "--ntasks-per-node=1",
                    "--overlap", /* or the user's own srun would wait for the daemons to end */
                    "--mpi=none",
                    "--cpu-bind=none",
                    "--kill-on-bad-exit=0",
                    "--no-kill",
                    "--wait=0",
                    "--input=all",
                    "--job-name=brood",
                    "--chdir=/",
                    self.dvm->program,
                    "daemon",
                    NULL};
    forget_step_settings();
    /* srun answers SIGTERM by killing daemons and keepers at once, so that nobody would clean up.
     */
    step->srun = carrier_start(argv, false, &step->input, NULL, on_srun_ended, step, error);
    arena_clear(&arena);
    return step->srun;
}

void tree_start_by_srun(StartDaemon **children, size_t count)
{
    struct step *step = NEW(struct step);
    step->input = -1;
    tree_hold();
    struct error error;
    bool fits = direct_has_room(arrlenu(neighbours_all()) + count, &error);
    const Contact *contact = fits ? direct_listen(self.dvm->secret, calls_take, &error) : NULL;
    bool runs = contact && run_srun(step, children, count, &error);
    for (size_t i = 0; i < count; i++) {
        arrput(step->daemons, children[i]->daemon);
        neighbour_add_child(children[i]->daemon, stage)->srun = step->srun;
    }
    if (!runs) {
        end_step(step, error.text);
        return;
    }
    struct blob *welcome = frame_pack(&(struct letter){
        .body = PB(welcome, .dvm = (Dvm *)self.dvm, .parent = (Contact *)contact,
                   .parent_host = (char *)self.host, .roster = children, .n_roster = count)});
    blob_queue_push(&step->welcome, welcome);
    blob_release(welcome);
    fd_set_nonblocking(step->input);
    step->writable = trigger_on_fd(step->input, EV_WRITE, write_welcome, step);
    trigger_enable(step->writable, true);
}
