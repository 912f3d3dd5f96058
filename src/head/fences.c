#include "head/fences.h"

#include <string.h>

#include "base/text.h"
#include "head/routing.h"
#include "model/layout.h"
#include "tree/router.h"

enum {
    /* Leaves room for the Multicast that carries it. */
    LARGEST_WHOLE = MAX_BULK_SIZE - (16 << 20)
};

struct collective {
    struct frame *first;
    struct {
        uint32_t key;
        bool value; /* it has sent its share */
    } * daemons;
    size_t awaited;
    struct blob **shares;
    size_t size;
    bool too_large;
};

/* Oldest first. */
static struct collective **pending;

static const Fence *fence_of(const struct collective *collective)
{
    return collective->first->envelope->fence;
}

static bool names_job(const Fence *fence, const struct job *job)
{
    for (size_t i = 0; job && i < fence->n_members; i++)
        if (fence->members[i]->job == job->id)
            return true;
    return false;
}

static void note_connections(const Fence *fence)
{
    if (!fence->parts && fence->kind != FENCE_KIND__CONNECT)
        return;
    for (size_t i = 0; i < fence->n_members; i++) {
        if (i && fence->members[i]->job == fence->members[i - 1]->job)
            continue;
        struct job *job = job_find(fence->members[i]->job);
        if (job && names_job(fence, job->parent))
            job->disconnected = fence->kind != FENCE_KIND__CONNECT;
    }
}

static struct blob *join_shares(const struct collective *collective)
{
    struct blob *whole = blob_create(collective->size);
    char *end = whole->data;
    FOR_EACH (share, collective->shares)
        end = mempcpy(end, (*share)->data, (*share)->length);
    return whole;
}

static void explain_size(const Fence *fence)
{
    struct job *job = fence->n_members ? job_find(fence->members[0]->job) : NULL;
    if (job)
        job_notice(job, "job %u: a fence has failed, as its data exceed the limit of %d MiB",
                   job->id, LARGEST_WHOLE >> 20);
}

static void finish(size_t index, bool failed)
{
    struct collective *collective = pending[index];
    const Fence *fence = fence_of(collective);
    arrdel(pending, index);
    uint32_t *daemons = NULL;
    for (ptrdiff_t i = 0; i < hmlen(collective->daemons); i++)
        if (collective->daemons[i].value)
            arrput(daemons, collective->daemons[i].key);
    if (collective->too_large)
        explain_size(fence);
    failed |= collective->too_large;
    if (!failed)
        note_connections(fence);
    struct blob *whole = failed ? NULL : join_shares(collective);
    router_multicast(&(struct letter){HEAD, collective->first->letter.from,
                                      .body = PB(fence_done, .key = fence->key, .failed = failed),
                                      .bulk = whole},
                     daemons, arrlenu(daemons));
    blob_release(whole);
    arrfree(daemons);
    FOR_EACH (share, collective->shares)
        blob_release(*share);
    arrfree(collective->shares);
    hmfree(collective->daemons);
    frame_release(collective->first);
    free(collective);
}

/* A rank that left before MPI_Init is not excused: that is a failure, which ending.c finds. */
static bool is_excused(const Fence *fence, const struct share *share)
{
    return fence->kind == FENCE_KIND__PMI_BARRIER && share->finished && !share->left_early;
}

static bool expect_member(struct collective *collective, const Proc *member)
{
    const struct job *job = job_find(member->job);
    if (!job || !job->run || job->state == JOB_STATE__QUEUED)
        return false;
    const Layout *layout = job->run->launch.layout;
    if (member->rank == EVERY_RANK) {
        FOR_EACH (share, job->run->shares)
            if (!is_excused(fence_of(collective), share))
                hmput(collective->daemons, share->daemon, false);
    } else if (member->rank < layout->size) {
        hmput(collective->daemons, layout_daemon_of(layout, member->rank), false);
    }
    return member->rank == EVERY_RANK || member->rank < layout->size;
}

/* Returns whether all its members exist. */
static bool begin(struct frame *frame)
{
    const Fence *fence = frame->envelope->fence;
    struct collective *collective = NEW(struct collective);
    collective->first = frame_hold(frame);
    hmput(collective->daemons, frame->letter.from.daemon, false);
    bool whole = true;
    for (size_t i = 0; whole && i < fence->n_members; i++)
        whole = expect_member(collective, fence->members[i]);
    collective->awaited = hmlenu(collective->daemons);
    arrput(pending, collective);
    return whole;
}

static bool awaits(struct collective *collective, uint32_t daemon)
{
    return hmgeti(collective->daemons, daemon) >= 0 && !hmget(collective->daemons, daemon);
}

void fences_take(struct frame *frame)
{
    uint32_t daemon = frame->letter.from.daemon;
    size_t index = 0;
    while (index < arrlenu(pending) &&
           !(text_equal(fence_of(pending[index])->key, frame->envelope->fence->key) &&
             awaits(pending[index], daemon)))
        index++;
    bool possible = index < arrlenu(pending) || begin(frame);
    struct collective *collective = pending[index];
    hmput(collective->daemons, daemon, true);
    collective->size += blob_length(frame->letter.bulk);
    collective->too_large |= frame->envelope->fence->too_large || collective->size > LARGEST_WHOLE;
    if (frame->letter.bulk && !collective->too_large)
        arrput(collective->shares, blob_hold(frame->letter.bulk));
    if (!--collective->awaited || !possible)
        finish(index, !possible);
}

void fences_excuse(const struct job *job, const struct share *share)
{
    for (ptrdiff_t i = arrlen(pending) - 1; i >= 0; i--) {
        struct collective *collective = pending[i];
        if (!is_excused(fence_of(collective), share) || !names_job(fence_of(collective), job) ||
            !awaits(collective, share->daemon))
            continue;
        (void)hmdel(collective->daemons, share->daemon);
        if (!--collective->awaited)
            finish((size_t)i, false);
    }
}

void fences_fail(const struct job *job)
{
    for (ptrdiff_t i = arrlen(pending) - 1; i >= 0; i--)
        if (names_job(fence_of(pending[i]), job))
            finish((size_t)i, true);
}
