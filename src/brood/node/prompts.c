#include "node/prompts.h"

#include "base/work.h"
#include "node/jobs.h"
#include "node/long_lines.h"
#include "node/output_send.h"
#include "process/procfs.h"

enum {
    /* A fragment is checked this often, and shown at the second check. */
    TICK_MS = 30,
    /* Whether the rank waits for input is asked ever less often, down to this. */
    SLOWEST_CHECK_MS = 1000,
};

struct check {
    struct node *node;
    uint32_t job, local;
    size_t index; /* of the output stream */
    pid_t pid;
    ino_t stdin_pipe;
    uint64_t held_since;
    bool waits_for_input;
};

void rank_output_show_fragment(struct rank_output *output)
{
    send_bytes(output, take_fragment(output));
}

static bool is_only_writer(const struct rank *rank)
{
    const Launch *launch = rank->job->launch;
    /* After MPI_Init it may spawn. */
    return rank->job->context->own_output && launch->layout->size == 1 && !launch->parent &&
           rank->stage == STAGE__BEFORE_INIT;
}

static void check_rank(void *context)
{
    struct check *check = context;
    pid_t *tree = procfs_tree(check->pid);
    FOR_EACH (pid, tree)
        check->waits_for_input =
            check->waits_for_input || procfs_reads_pipe(*pid, check->stdin_pipe);
    arrfree(tree);
}

static void on_checked(void *context)
{
    struct check *check = context;
    struct local_job *job = local_job_find(check->node, check->job);
    struct rank_output *output = job ? &job->ranks[check->local].outputs[check->index] : NULL;
    if (output) {
        uint64_t now = clock_ms();
        output->next_check_ms = now + MIN(now - output->held_since, SLOWEST_CHECK_MS);
        if (check->waits_for_input && output->held_since == check->held_since && !output->paused)
            rank_output_show_fragment(output);
    }
    free(check);
}

static void start_check(struct rank_output *output)
{
    struct rank *rank = output->rank;
    struct check *check = NEW(struct check);
    *check = (struct check){rank->job->node,   rank->job->id,
                            rank_local(rank),  (size_t)(output - rank->outputs),
                            rank->pid,         rank->stdin_pipe.inode,
                            output->held_since};
    output->next_check_ms = UINT64_MAX;
    work_start(check_rank, on_checked, check);
}

/* Returns whether it must be checked again. */
static bool consider(struct rank_output *output, uint64_t now)
{
    enum fragment kind = assembler_fragment(&output->assembler);
    bool shows =
        kind == FRAGMENT_PROMPT || (kind == FRAGMENT_DOUBTFUL && is_only_writer(output->rank));
    if (!shows && (kind == FRAGMENT_NONE || output->rank->stdin_pipe.fd < 0))
        return false;
    if (output->paused || now - output->held_since < TICK_MS)
        return true;
    if (shows)
        rank_output_show_fragment(output);
    else if (now >= output->next_check_ms)
        start_check(output);
    return !shows;
}

static void on_tick(void *context)
{
    struct local_job *job = context;
    uint64_t now = clock_ms();
    for (size_t i = 0; i < 2 * (size_t)job->count; i++)
        if (consider(&job->ranks[i / 2].outputs[i % 2], now))
            loop_event_after(job->prompt_timer, TICK_MS);
}

void prompts_watch(struct rank_output *output)
{
    struct local_job *job = output->rank->job;
    if (output->next_check_ms != UINT64_MAX)
        output->next_check_ms = 0;
    if (!job->prompt_timer)
        job->prompt_timer = loop_timer(on_tick, job);
    if (!loop_event_is_on(job->prompt_timer))
        loop_event_after(job->prompt_timer, TICK_MS);
}
