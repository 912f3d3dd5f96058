#include "head/routing.h"

#include <string.h>

#include "head/hosts.h"
#include "model/inheritance.h"
#include "tree/router.h"

enum {
    OWNER_WINDOW = 2 << 20,
    WATCHER_WINDOW = 16 << 20,
    /* The credit of a job's daemons in all, and the bounds for each. */
    JOB_WINDOW = 4 << 20,
    SMALLEST_WINDOW = 8 << 10,
    LARGEST_WINDOW = 1 << 20,
    /* An owner may have many jobs at once, as children or in a batch, and must have room for the
     * credit of all. Each after the first gets a part of what is left of this. */
    OWNER_BUDGET = 8 << 20,
    PARTS_OF_BUDGET = 32,
};

static bool waits_for_nobody;

bool routing_owner_is_behind(const struct family *family)
{
    return family->owner && family->owner->unconsumed > OWNER_WINDOW && !waits_for_nobody;
}

static uint64_t job_window(const struct watcher *owner)
{
    if (!owner || !owner->granted)
        return JOB_WINDOW;
    return (OWNER_BUDGET - MIN(owner->granted, OWNER_BUDGET)) / PARTS_OF_BUDGET;
}

uint64_t routing_first_credit(struct job *job)
{
    struct run *run = job->run;
    struct watcher *owner = job->family->owner;
    uint64_t window = job_window(owner) / run->launch.layout->n_hosts;
    run->window = MAX(MIN(window, LARGEST_WINDOW), SMALLEST_WINDOW);
    if (owner)
        owner->granted += run->window * arrlenu(run->shares);
    if (!routing_owner_is_behind(job->family))
        return run->window;
    FOR_EACH (share, run->shares)
        share->owed = run->window;
    return 0;
}

void routing_end_credit(struct job *job)
{
    if (job->family->owner)
        job->family->owner->granted -= job->run->window * arrlenu(job->run->shares);
}

static void repay(struct job *job, struct share *share)
{
    /* The daemon still has the rest of its window, so a small debt can wait. */
    if (share->owed < job->run->window / 4 || share->finished ||
        routing_owner_is_behind(job->family))
        return;
    post(PORT_HEAD, (struct address){share->daemon, PORT_NODE},
         PB(credit, .job = job->id, .cost = share->owed));
    share->owed = 0;
}

void routing_resume(struct family *family)
{
    struct job *job;
    TAILQ_FOREACH (job, &family->jobs, in_family)
        FOR_EACH (share, job->run ? job->run->shares : NULL)
            repay(job, share);
}

void routing_stop_waiting(void)
{
    waits_for_nobody = true;
    uint32_t *ids = job_ids(false);
    FOR_EACH (id, ids)
        if (!job_find(*id)->parent)
            routing_resume(job_find(*id)->family);
    arrfree(ids);
}

void routing_report_gap(struct watcher *watcher)
{
    if (watcher->gap)
        watcher_send(watcher, PB(gap, .watcher = watcher->id, .bytes = watcher->gap), NULL);
    watcher->gap = 0;
}

static void send_piece(struct watcher *watcher, uint32_t channels, const struct piece *piece)
{
    bool other_rank =
        watcher->one_rank && piece->job == watcher->job && piece->rank != watcher->rank;
    if (!(channels & piece->channel) || other_rank || watcher->closed)
        return;
    uint64_t cost = output_cost(blob_length(piece->bytes));
    bool too_far_behind = watcher->gap || watcher->unconsumed + cost > WATCHER_WINDOW;
    /* Why a job has failed is worth a few bytes more. */
    if (too_far_behind && !watcher->is_owner && piece->channel != CHANNEL__NOTICE) {
        watcher->gap += blob_length(piece->bytes);
        return;
    }
    const struct job *job = job_find(piece->job);
    watcher->unconsumed += cost;
    watcher_send(watcher,
                 PB(output, .watcher = watcher->id, .job = piece->job, .rank = piece->rank,
                    .channel = piece->channel, .last = piece->last,
                    .host = (char *)host_name(piece->daemon), .time_us = piece->time_us,
                    .size = job ? job->size : 0),
                 piece->bytes);
}

static void distribute(struct job *job, struct piece piece)
{
    piece.reaches_root = job->reaching_root & piece.channel;
    history_add(&job->family->history, piece);
    FOR_EACH (viewer, job->viewers)
        send_piece(viewer->watcher, viewer->channels, &piece);
}

void routing_take_output(const struct frame *frame)
{
    const Output *output = frame->envelope->output;
    struct job *job = job_find(output->job);
    struct share *share = job_share(job, frame->letter.from.daemon);
    if (!share)
        return;
    if (output->channel != CHANNEL__NO_CHANNEL)
        distribute(job, (struct piece){.job = job->id,
                                       .rank = output->rank,
                                       .daemon = share->daemon,
                                       .channel = (uint8_t)output->channel,
                                       .last = output->last,
                                       .time_us = output->time_us,
                                       .bytes = frame->letter.bulk});
    share->owed += output->cost;
    repay(job, share);
}

void routing_write_for_rank(struct job *job, uint32_t rank, uint32_t daemon, const char *lines)
{
    struct blob *bytes = blob_copy(lines, strlen(lines));
    distribute(job, (struct piece){.job = job->id,
                                   .rank = rank,
                                   .daemon = daemon,
                                   .channel = CHANNEL__STDERR,
                                   .time_us = clock_wall_us(),
                                   .bytes = bytes});
    blob_release(bytes);
}

void job_notice(struct job *job, const char *format, ...)
{
    char *text = XPRINTF_REST(format);
    struct blob *line = notice_line(text);
    distribute(job, (struct piece){.job = job->id,
                                   .channel = CHANNEL__NOTICE,
                                   .time_us = clock_wall_us(),
                                   .bytes = line});
    blob_release(line);
    free(text);
}

void routing_take_consumed(const struct frame *frame)
{
    const Consumed *consumed = frame->envelope->consumed;
    struct watcher *watcher = watcher_find(frame->letter.from, consumed->watcher);
    if (!watcher)
        return;
    bool was_behind = watcher->unconsumed > OWNER_WINDOW;
    watcher->unconsumed -= MIN(consumed->cost, watcher->unconsumed);
    /* A gap stays open until there is real room, or a slow watcher would get nothing but gaps. */
    if (watcher->unconsumed < WATCHER_WINDOW / 2)
        routing_report_gap(watcher);
    struct family *family;
    if (was_behind && watcher->unconsumed <= OWNER_WINDOW)
        TAILQ_FOREACH (family, &watcher->owned, of_owner)
            routing_resume(family);
}

void routing_replay(struct watcher *watcher, struct job *top)
{
    struct history *history = &top->family->history;
    history_trim(history);
    if (top->forgotten_bytes && watcher->wanted & DATA_CHANNELS)
        watcher_send(
            watcher,
            PB(gap, .watcher = watcher->id, .bytes = top->forgotten_bytes, .before_replay = true),
            NULL);
    for (size_t i = history->first; i < arrlenu(history->pieces); i++) {
        const struct piece *piece = &history->pieces[i];
        const struct job *job = job_find(piece->job);
        uint32_t if_forgotten = !top->parent && piece->reaches_root ? watcher->wanted : 0;
        send_piece(watcher, job ? channels_reaching(top, watcher->wanted, job) : if_forgotten,
                   piece);
    }
}
