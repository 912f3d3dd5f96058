#include "head/backfill.h"

#include "head/placing.h"
#include "head/slot_table.h"
#include "head/slots.h"

enum {
    /* Of the queued jobs, for each job that ends. */
    MOST_LOOKED_AT = 2000,
    MOST_MISFITS = 64,
    /* Within which the hosts of a job that is ending report that. */
    FINISHING_MS = 500,
};

/* When a family is sent TERM at the latest, and when KILL. */
struct deadline {
    uint64_t terminate_ms, kill_ms;
    struct family *family;
};

static struct deadline deadline_of(const struct job *job, uint64_t start_ms)
{
    uint64_t end_ms = start_ms + job->timeout_ms;
    return (struct deadline){end_ms, end_ms + job->grace_ms, job->family};
}

static int compare_deadlines(const void *left, const void *right)
{
    return COMPARE(((const struct deadline *)left)->terminate_ms,
                   ((const struct deadline *)right)->terminate_ms);
}

/* Its slots come back host by host, and the first must not be given away while the waiting job is
 * about to fit. */
static bool is_finishing(const struct job *root)
{
    const struct run *run = root->run;
    return run && run->unfinished < arrlenu(run->nodes) &&
           clock_ms() < run->last_finish_ms + FINISHING_MS;
}

/* A growing array for the running families, the earliest first. */
static struct deadline *list_deadlines(struct head *head, bool *any_is_finishing)
{
    struct deadline *deadlines = NULL;
    const struct job *root;
    TAILQ_FOREACH (root, &head->running, in_list) {
        bool is_ending = (root->state > JOB_RUNNING && !job_has_exited(root)) || is_finishing(root);
        struct deadline at_once = {0, 0, root->family};
        arrput(deadlines,
               root->timeout_ms && !is_ending ? deadline_of(root, root->began_ms) : at_once);
        *any_is_finishing |= is_finishing(root);
    }
    if (deadlines)
        qsort(deadlines, arrlenu(deadlines), sizeof *deadlines, compare_deadlines);
    return deadlines;
}

/* What the jobs that wait leave to those behind them. */
struct gap {
    bool is_known;
    struct deadline *deadlines; /* a growing array for the running families; NULL if recalled */
    size_t ended;               /* how many of those are supposed to have */
    size_t ended_by_limit;
    /* None of the waiting jobs can start before its two times, and at most its spare slots are left
     * when the first has. */
    struct known_gap limit;
};

static void suppose_ended(struct gap *gap, size_t count)
{
    while (gap->ended < count)
        slots_suppose_ended(gap->deadlines[gap->ended++].family, true);
    while (gap->ended > count)
        slots_suppose_ended(gap->deadlines[--gap->ended].family, false);
}

/* The index of the deadline after which the job fits, or their number. Trying a job is dear, so it
 * searches by halves. */
static size_t first_with_room(struct gap *gap, struct job *job)
{
    size_t low = 0, high = arrlenu(gap->deadlines);
    while (low < high) {
        size_t middle = (low + high) / 2;
        suppose_ended(gap, middle + 1);
        if (job_try_placing(job) == PLACED)
            high = middle;
        else
            low = middle + 1;
    }
    suppose_ended(gap, 0);
    return low;
}

/* A job that finds no room needs hosts that an earlier one has closed, and starts after that. */
static void find_limit(struct gap *gap, struct job **waiting)
{
    gap->limit.terminate_ms = gap->limit.kill_ms = UINT64_MAX;
    FOR_EACH (job, waiting) {
        size_t index = first_with_room(gap, *job);
        if (index < arrlenu(gap->deadlines)) {
            const struct deadline *own = &gap->deadlines[index];
            gap->limit.terminate_ms = MIN(gap->limit.terminate_ms, own->terminate_ms);
            gap->limit.kill_ms = MIN(gap->limit.kill_ms, own->kill_ms);
            gap->ended_by_limit = index + 1;
        }
        if (job < &arrlast(waiting))
            job_close_hosts(*job);
    }
    slot_table_reopen((*waiting)->head);
    if (!gap->ended_by_limit)
        gap->limit.terminate_ms = gap->limit.kill_ms = 0;
}

/* Which slots will be spare is only known for one waiting job, and if every family has a timeout.
 */
static void find_gap(struct gap *gap, struct job **waiting)
{
    struct head *head = (*waiting)->head;
    arrfree(gap->deadlines);
    bool any_is_finishing = false;
    *gap = (struct gap){true, list_deadlines(head, &any_is_finishing),
                        .limit = {(*waiting)->id, head->host_changes}};
    find_limit(gap, waiting);
    head->known_gap.job = 0;
    if (any_is_finishing && !loop_event_is_on(head->schedule))
        loop_event_after(head->schedule, FINISHING_MS);
    if (any_is_finishing || arrlen(waiting) > 1)
        return;
    if (arrlenu(gap->deadlines) == head->running_with_timeout && gap->ended_by_limit) {
        suppose_ended(gap, gap->ended_by_limit);
        uint64_t free = slot_table_free(head);
        gap->limit.spare_slots = free - MIN(free, (*waiting)->run->wait.least_slots);
        suppose_ended(gap, 0);
    }
    head->known_gap = gap->limit;
}

/* Finding the gap takes time for each running family, and many short jobs may come and go in it. */
static struct gap recall_gap(struct job **waiting)
{
    const struct head *head = (*waiting)->head;
    const struct known_gap *known = &head->known_gap;
    return (struct gap){arrlen(waiting) == 1 && known->job == (*waiting)->id &&
                            known->host_changes == head->host_changes,
                        .limit = *known};
}

static bool ends_before(const struct job *job, const struct known_gap *limit)
{
    struct deadline own = deadline_of(job, clock_ms());
    return own.terminate_ms <= limit->terminate_ms && own.kill_ms <= limit->kill_ms;
}

/* For a job that has its layout. One that means to spawn would take more than that. */
static bool takes_only_spare(struct gap *gap, struct job *job, struct job **waiting)
{
    if (!gap->deadlines)
        find_gap(gap, waiting);
    if (slots_to_reserve(job) || !gap->limit.spare_slots)
        return false;
    slots_suppose_started(job, true);
    suppose_ended(gap, gap->ended_by_limit);
    bool fits = job_try_placing(*waiting) == PLACED;
    suppose_ended(gap, 0);
    slots_suppose_started(job, false);
    return fits;
}

void backfill(struct job **waiting, void (*start)(struct job *job))
{
    struct head *head = (*waiting)->head;
    struct gap gap = recall_gap(waiting);
    unsigned looked_at = 0, misfits = 0;
    for (struct job *job = TAILQ_NEXT(*waiting, in_list), *next;
         job && head->running_with_timeout && slot_table_free(head) &&
         looked_at++ < MOST_LOOKED_AT && misfits < MOST_MISFITS;
         job = next) {
        next = TAILQ_NEXT(job, in_list);
        if (!job->timeout_ms || job->size > slot_table_free(head))
            continue;
        if (!gap.is_known)
            find_gap(&gap, waiting);
        bool is_short = ends_before(job, &gap.limit);
        if (!is_short && MAX(job->size, 1) > gap.limit.spare_slots)
            continue;
        struct error error;
        job_unpack(job);
        if (job_place(job, PLACE_QUEUED, &error) != PLACED ||
            !(is_short || takes_only_spare(&gap, job, waiting))) {
            misfits++;
            continue;
        }
        job->family->fills_gap = is_short;
        start(job);
        arrfree(gap.deadlines); /* they lack this job */
        if (!is_short)
            find_gap(&gap, waiting);
    }
    arrfree(gap.deadlines);
}
