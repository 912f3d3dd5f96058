#include "head/inquiry.h"

#include "formats/hostlist.h"
#include "head/hosts.h"
#include "head/names.h"
#include "head/routing.h"
#include "model/hang.h"
#include "model/layout.h"
#include "tree/router.h"

enum {
    PATIENCE_MS = 1000
};

struct inquiry {
    uint64_t tag;
    uint32_t top;
    struct frame *request;
    inquiry_callback *done;
    size_t awaited;
    struct trigger *deadline;

    struct arena arena;
    struct frame **answers;
    struct {
        uint32_t key;
        bool value;
    } * silent; /* the daemons that were asked and have not answered */
    struct {
        uint32_t key;
        RankInfo **value;
    } * ranks;
    Waiting **collectives;
};

static struct {
    uint64_t key;
    struct inquiry *value;
} * inquiries;

static void finish(void *context)
{
    struct inquiry *inquiry = context;
    (void)hmdel(inquiries, inquiry->tag);
    inquiry->done(inquiry, job_find(inquiry->top), inquiry->request);
    for (ptrdiff_t i = 0; i < hmlen(inquiry->ranks); i++)
        arrfree(inquiry->ranks[i].value);
    FOR_EACH (frame, inquiry->answers)
        frame_release(*frame);
    hmfree(inquiry->ranks);
    hmfree(inquiry->silent);
    arrfree(inquiry->answers);
    arrfree(inquiry->collectives);
    arena_clear(&inquiry->arena);
    trigger_destroy(inquiry->deadline);
    frame_release(inquiry->request);
    free(inquiry);
}

/* A growing array of the daemons where these jobs still run. */
static uint32_t *daemons_of(const uint32_t *ids)
{
    bool *wanted = xcalloc(arrlenu(hosts_all()), sizeof *wanted);
    uint32_t *daemons = NULL;
    FOR_EACH (id, ids) {
        const struct run *run = job_find(*id)->run;
        FOR_EACH (share, run ? run->shares : NULL) {
            if (!share->finished && !wanted[share->daemon])
                arrput(daemons, share->daemon);
            wanted[share->daemon] |= !share->finished;
        }
    }
    free(wanted);
    return daemons;
}

void inquiry_start(struct job *top, struct frame *request, inquiry_callback *done)
{
    static uint64_t last_tag;
    uint32_t *ids = top ? job_ids_below(top) : job_ids(false), *daemons = daemons_of(ids);
    struct inquiry *inquiry = NEW(struct inquiry);
    *inquiry = (struct inquiry){.tag = ++last_tag,
                                .top = top ? top->id : 0,
                                .request = request ? frame_hold(request) : NULL,
                                .done = done,
                                .awaited = arrlenu(daemons),
                                .deadline = trigger_timer(finish, inquiry)};
    hmput(inquiries, inquiry->tag, inquiry);
    FOR_EACH (daemon, daemons)
        hmput(inquiry->silent, *daemon, true);
    router_multicast(&(struct letter){HEAD,
                                      {.port = PORT_NODE},
                                      inquiry->tag,
                                      PB(inspect, .job = arrlen(ids) == 1 ? ids[0] : 0)},
                     daemons, arrlenu(daemons));
    trigger_after(inquiry->deadline, daemons ? PATIENCE_MS : 0);
    arrfree(ids);
    arrfree(daemons);
}

void inquiry_take_answer(struct frame *frame)
{
    const Inspection *inspection = frame->envelope->inspection;
    struct inquiry *inquiry = hmget(inquiries, frame->letter.tag);
    if (!inquiry)
        return;
    arrput(inquiry->answers, frame_hold(frame));
    (void)hmdel(inquiry->silent, frame->letter.from.daemon);
    for (size_t i = 0; i < inspection->n_ranks; i++) {
        RankInfo *rank = inspection->ranks[i], **ranks = hmget(inquiry->ranks, rank->job);
        arrput(ranks, rank);
        hmput(inquiry->ranks, rank->job, ranks);
    }
    for (size_t i = 0; i < inspection->n_collectives; i++)
        if (inspection->collectives[i]->fence)
            arrput(inquiry->collectives, inspection->collectives[i]);
    inquiry->awaited += inspection->helper_follows;
    if (!--inquiry->awaited)
        finish(inquiry);
}

RankInfo **inquiry_ranks(struct inquiry *inquiry, const struct job *job)
{
    return hmget(inquiry->ranks, job->id);
}

/* A daemon that has finished with the job no longer knows of the rank that left early there. */
static struct sighting sighting_of(struct inquiry *inquiry, const struct job *job)
{
    const struct run *run = job->run;
    RankInfo **reported = inquiry_ranks(inquiry, job);
    struct sighting seen = {
        job->id,
        run->launch.layout,
        run->spec->parent_waits,
        ARENA_ARRAY(&inquiry->arena, RankInfo *, arrlenu(reported) + arrlenu(run->shares)),
        0,
        inquiry->collectives,
        arrlenu(inquiry->collectives)};
    FOR_EACH (rank, reported)
        seen.ranks[seen.rank_count++] = *rank;
    FOR_EACH (share, run->shares)
        if (share->finished && share->left_early)
            seen.ranks[seen.rank_count++] =
                PB_IN(&inquiry->arena, rank_info, .rank = share->early_rank, .exited = true);
    return seen;
}

/* Their ranks would otherwise seem to be missing from every collective. */
static const char *name_silent_hosts(struct inquiry *inquiry, const struct job *job)
{
    const char **names = NULL, *text = NULL;
    FOR_EACH (share, job->run->shares)
        if (!share->finished && hmget(inquiry->silent, share->daemon))
            arrput(names, host_name(share->daemon));
    if (names)
        text = arena_printf(&inquiry->arena, "no answer comes from %s",
                            hostlist_compress(&inquiry->arena, names, arrlenu(names)));
    arrfree(names);
    return text;
}

static const char *name_leftovers(struct inquiry *inquiry, const struct job *job)
{
    RankInfo **reported = inquiry_ranks(inquiry, job);
    FOR_EACH (rank, reported)
        if (*(*rank)->left_running)
            return arena_printf(&inquiry->arena, "its ranks on %s have left %s running",
                                host_name(layout_daemon_of(job->run->launch.layout, (*rank)->rank)),
                                (*rank)->left_running);
    return NULL;
}

static const char *name_unstarted_hosts(struct inquiry *inquiry, const struct job *job)
{
    FOR_EACH (share, job->run->shares)
        if (!share->launched && clock_ms() - job->began_ms > PATIENCE_MS)
            return arena_printf(&inquiry->arena, "its ranks on %s are still being started",
                                host_name(share->daemon));
    return NULL;
}

static const char *name_other_causes(struct inquiry *inquiry, const struct job *job)
{
    const Lookup *lookup = names_awaited_by(job);
    if (lookup)
        return arena_printf(&inquiry->arena, "rank %u waits for another job to connect or publish",
                            lookup->asker->rank);
    if (routing_owner_is_behind(job->family))
        return "its output waits for a slow reader or file";
    if (job->unfinalized_child)
        return arena_printf(&inquiry->arena,
                            "its child, job %u, has exited without telling of MPI_Finalize",
                            job->unfinalized_child);
    const char *text = name_leftovers(inquiry, job);
    return text ? text : name_unstarted_hosts(inquiry, job);
}

const char *inquiry_explain(struct inquiry *inquiry, const struct job *job)
{
    if (job->state == JOB_STATE__QUEUED)
        return "it waits for free slots";
    if (!job->run)
        return !job->parent && job->family->awaits_owner && job->unfinished == 1
                   ? "its output is still being written"
                   : NULL;
    struct sighting seen = sighting_of(inquiry, job);
    const char *text = name_silent_hosts(inquiry, job);
    if (!text)
        text = hang_explain(&inquiry->arena, &seen);
    return text ? text : name_other_causes(inquiry, job);
}

bool inquiry_find_deserter(struct inquiry *inquiry, const struct job *job, uint32_t *rank,
                           uint32_t *daemon)
{
    struct sighting seen = sighting_of(inquiry, job);
    const RankInfo *deserter = hang_find_deserter(&seen);
    if (!deserter)
        return false;
    *rank = deserter->rank;
    *daemon = layout_daemon_of(seen.layout, *rank);
    return true;
}
