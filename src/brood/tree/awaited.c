#include "tree/awaited.h"

#include "base/containers.h"
#include "base/text.h"
#include "link/endpoint.h"
#include "model/layout.h"

/* An element of a set of daemons. */
struct member {
    uint32_t key;
};

struct fence_round {
    char *key;
    struct member *missing;
};

struct awaited_job {
    uint32_t key;
    struct frame *launch;
    struct member *unlaunched, *unfinished;
    struct fence_round *fences; /* oldest first; each is with the first job that it names */
    unsigned causes;            /* of the failures that have passed, as bits */
};

struct awaited_replies {
    uint64_t key; /* the tag */
    struct member *missing;
};

static void add(struct member **set, uint32_t daemon)
{
    hmputs(*set, (struct member){daemon});
}

static bool has(struct member *set, uint32_t daemon)
{
    return set && hmgeti(set, daemon) >= 0;
}

static struct member *set_of(const uint32_t *daemons)
{
    struct member *set = NULL;
    FOR_EACH (daemon, daemons)
        add(&set, *daemon);
    return set;
}

/* A set that becomes empty is freed. */
static enum urgency cross_off(struct member **missing, uint32_t daemon)
{
    if (!hmdel(*missing, daemon))
        return SEND_ALONE;
    if (hmlen(*missing))
        return SEND_LATER;
    hmfree(*missing);
    return SEND_ALL;
}

void awaited_note_multicast(struct awaited *awaited, struct frame *frame, const uint32_t *daemons)
{
    if (frame->message.tag) {
        struct awaited_replies replies = {frame->message.tag, set_of(daemons)};
        hmputs(awaited->replies, replies);
    } else if (frame->envelope->body_case == ENVELOPE__BODY_LAUNCH) {
        struct awaited_job job = {frame->envelope->launch->job, frame_hold(frame), set_of(daemons),
                                  set_of(daemons)};
        hmputs(awaited->jobs, job);
    }
}

static struct awaited_job *find_job(struct awaited *awaited, uint32_t id)
{
    return awaited->jobs ? hmgetp_null(awaited->jobs, id) : NULL;
}

static enum urgency cross_off_reply(struct awaited *awaited, uint64_t tag, uint32_t daemon)
{
    struct awaited_replies *replies = awaited->replies ? hmgetp_null(awaited->replies, tag) : NULL;
    enum urgency urgency = replies ? cross_off(&replies->missing, daemon) : SEND_ALONE;
    if (urgency == SEND_ALL)
        (void)hmdel(awaited->replies, tag);
    return urgency;
}

static enum urgency cross_off_fence(struct awaited_job *job, size_t index, uint32_t daemon)
{
    enum urgency urgency = cross_off(&job->fences[index].missing, daemon);
    if (urgency == SEND_ALL) {
        free(job->fences[index].key);
        arrdel(job->fences, index);
    }
    return urgency;
}

static void destroy_job(struct awaited *awaited, struct awaited_job *job)
{
    uint32_t id = job->key;
    FOR_EACH (fence, job->fences) {
        free(fence->key);
        hmfree(fence->missing);
    }
    arrfree(job->fences);
    hmfree(job->unlaunched);
    hmfree(job->unfinished);
    frame_release(job->launch);
    (void)hmdel(awaited->jobs, id);
}

static enum urgency leave_job(struct awaited *awaited, struct awaited_job *job, uint32_t daemon)
{
    bool ends_round = cross_off(&job->unlaunched, daemon) == SEND_ALL;
    for (size_t i = arrlenu(job->fences); i--;)
        ends_round |= cross_off_fence(job, i, daemon) == SEND_ALL;
    enum urgency urgency = cross_off(&job->unfinished, daemon);
    if (urgency == SEND_ALL)
        destroy_job(awaited, job);
    return ends_round ? SEND_ALL : urgency;
}

/* ---- The kinds of report ---- */

static enum urgency note_launched(struct awaited *awaited, const void *body, uint32_t daemon)
{
    struct awaited_job *job = find_job(awaited, ((const Launched *)body)->job);
    return job ? cross_off(&job->unlaunched, daemon) : SEND_ALONE;
}

static enum urgency note_finished(struct awaited *awaited, const void *body, uint32_t daemon)
{
    struct awaited_job *job = find_job(awaited, ((const Finished *)body)->job);
    return job ? leave_job(awaited, job, daemon) : SEND_ALONE;
}

static enum urgency note_milestone(struct awaited *awaited, const void *body, uint32_t daemon)
{
    return find_job(awaited, ((const Milestone *)body)->job) ? SEND_LATER : SEND_ALONE;
}

/* The first of each cause may decide the job's status, and the others change little. */
static enum urgency note_failure(struct awaited *awaited, const void *body, uint32_t daemon)
{
    const RankFailed *failure = body;
    struct awaited_job *job = find_job(awaited, failure->job);
    unsigned cause = 1U << MIN((unsigned)failure->cause, CAUSE__RUNTIME);
    if (job && job->causes & cause)
        return SEND_LATER;
    if (job)
        job->causes |= cause;
    return SEND_ALONE;
}

static void add_daemons_of(struct member **set, const struct awaited_job *job, uint32_t rank)
{
    const Layout *layout = job->launch->envelope->launch->layout;
    if (rank == EVERY_RANK)
        for (ptrdiff_t i = 0; i < hmlen(job->unfinished); i++)
            add(set, job->unfinished[i].key);
    else if (rank < layout->size && has(job->unfinished, layout_daemon_of(layout, rank)))
        add(set, layout_daemon_of(layout, rank));
}

static struct member *daemons_in(struct awaited *awaited, const Fence *fence)
{
    struct member *set = NULL;
    for (size_t i = 0; i < fence->n_members; i++) {
        const struct awaited_job *job = find_job(awaited, fence->members[i]->job);
        if (job)
            add_daemons_of(&set, job, fence->members[i]->rank);
    }
    return set;
}

static struct awaited_job *first_job_in(struct awaited *awaited, const Fence *fence)
{
    struct awaited_job *job = NULL;
    for (size_t i = 0; !job && i < fence->n_members; i++)
        if (!i || fence->members[i]->job != fence->members[i - 1]->job)
            job = find_job(awaited, fence->members[i]->job);
    return job;
}

static enum urgency note_fence(struct awaited *awaited, const void *body, uint32_t daemon)
{
    const Fence *fence = body;
    struct awaited_job *job = first_job_in(awaited, fence);
    if (!job)
        return SEND_ALONE;
    for (size_t i = 0; i < arrlenu(job->fences); i++)
        if (text_equal(job->fences[i].key, fence->key) && has(job->fences[i].missing, daemon))
            return cross_off_fence(job, i, daemon);
    struct member *missing = daemons_in(awaited, fence);
    enum urgency urgency = cross_off(&missing, daemon);
    if (urgency == SEND_LATER)
        arrput(job->fences, ((struct fence_round){xstrdup(fence->key), missing}));
    else
        hmfree(missing);
    return urgency;
}

static enum urgency may_wait(struct awaited *awaited, const void *body, uint32_t daemon)
{
    return SEND_LATER;
}

/* The head takes nothing from a daemon after its loss. */
static enum urgency must_not_overtake(struct awaited *awaited, const void *body, uint32_t daemon)
{
    return SEND_ALL;
}

static const struct kind {
    const ProtobufCMessageDescriptor *type;
    enum urgency (*note)(struct awaited *awaited, const void *body, uint32_t daemon);
} kinds[] = {
    {&launched__descriptor, note_launched},   {&finished__descriptor, note_finished},
    {&milestone__descriptor, note_milestone}, {&rank_failed__descriptor, note_failure},
    {&fence__descriptor, note_fence},         {&ack__descriptor, may_wait},
    {&lost__descriptor, must_not_overtake},
};

enum urgency awaited_note_report(struct awaited *awaited, const struct message *message)
{
    if (address_equal(message->to, HEAD) && message_is_reply(message))
        return cross_off_reply(awaited, message->tag, message->from.daemon);
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (kind->type == ((const ProtobufCMessage *)message->body)->descriptor)
            return kind->note(awaited, message->body, message->from.daemon);
    return SEND_ALONE;
}

void awaited_forget_daemon(struct awaited *awaited, uint32_t daemon)
{
    for (ptrdiff_t i = hmlen(awaited->jobs) - 1; i >= 0; i--)
        leave_job(awaited, &awaited->jobs[i], daemon);
    for (ptrdiff_t i = hmlen(awaited->replies) - 1; i >= 0; i--)
        cross_off_reply(awaited, awaited->replies[i].key, daemon);
}

void awaited_clear(struct awaited *awaited)
{
    while (hmlen(awaited->jobs))
        destroy_job(awaited, awaited->jobs);
    for (ptrdiff_t i = 0; i < hmlen(awaited->replies); i++)
        hmfree(awaited->replies[i].missing);
    hmfree(awaited->jobs);
    hmfree(awaited->replies);
}
