/* Decides when the start of a line is shown without its rest. A prompt or progress bar must be, but
 * the end of a buffer that ran full must not, or another rank's line would cut it. What could be
 * either (output/assembler.h) is shown if nobody else can write, or once the rank waits for input.
 */
#include "base/work.h"
#include "node/job.h"
#include "process/procfs.h"

enum {
    /* A fragment is looked at this often, and shown at the second look. */
    TICK_MS = 30,
    /* Whether the rank waits for input is asked ever less often, down to this. */
    SLOWEST_LOOK_MS = 1000,
};

struct look {
    uint32_t job, local;
    size_t index; /* of the outlet */
    pid_t pid;
    ino_t inlet;
    uint64_t held_since;
    bool waits_for_input;
};

static bool is_only_writer(const struct rank *rank)
{
    const Launch *launch = rank->job->launch;
    /* After MPI_Init it may spawn. */
    return rank->job->context->own_output && launch->layout->size == 1 && !launch->parent &&
           rank->stage == STAGE__BEFORE_INIT;
}

static void look_at_rank(void *context)
{
    struct look *look = context;
    pid_t *tree = procfs_tree(look->pid);
    FOR_EACH (pid, tree)
        look->waits_for_input = look->waits_for_input || procfs_reads_pipe(*pid, look->inlet);
    arrfree(tree);
}

static void on_looked(void *context)
{
    struct look *look = context;
    struct local_job *job = local_job_find(look->job);
    struct outlet *outlet = job ? &job->ranks[look->local].outlets[look->index] : NULL;
    if (outlet) {
        uint64_t now = clock_ms();
        outlet->next_look_ms = now + MIN(now - outlet->held_since, SLOWEST_LOOK_MS);
        if (look->waits_for_input && outlet->held_since == look->held_since && !outlet->paused)
            outlet_show_fragment(outlet);
    }
    free(look);
}

static void start_look(struct outlet *outlet)
{
    struct rank *rank = outlet->rank;
    struct look *look = NEW(struct look);
    *look = (struct look){rank->job->id, rank_local(rank),  (size_t)(outlet - rank->outlets),
                          rank->pid,     rank->inlet.inode, outlet->held_since};
    outlet->next_look_ms = UINT64_MAX;
    work_start(look_at_rank, on_looked, look);
}

/* Returns whether it must be looked at again. */
static bool consider(struct outlet *outlet, uint64_t now)
{
    enum fragment kind = assembler_fragment(&outlet->assembler);
    bool shows =
        kind == FRAGMENT_PROMPT || (kind == FRAGMENT_DOUBTFUL && is_only_writer(outlet->rank));
    if (!shows && (kind == FRAGMENT_NONE || outlet->rank->inlet.fd < 0))
        return false;
    if (outlet->paused || now - outlet->held_since < TICK_MS)
        return true;
    if (shows)
        outlet_show_fragment(outlet);
    else if (now >= outlet->next_look_ms)
        start_look(outlet);
    return !shows;
}

static void on_tick(void *context)
{
    struct local_job *job = context;
    uint64_t now = clock_ms();
    for (size_t i = 0; i < 2 * (size_t)job->count; i++)
        if (consider(&job->ranks[i / 2].outlets[i % 2], now))
            trigger_after(job->prompt_timer, TICK_MS);
}

void prompts_watch(struct outlet *outlet)
{
    struct local_job *job = outlet->rank->job;
    if (outlet->next_look_ms != UINT64_MAX)
        outlet->next_look_ms = 0;
    if (!job->prompt_timer)
        job->prompt_timer = trigger_timer(on_tick, job);
    if (!trigger_is_on(job->prompt_timer))
        trigger_after(job->prompt_timer, TICK_MS);
}
