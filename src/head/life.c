#include "head/life.h"

#include "head/ending.h"
#include "head/fences.h"
#include "head/help.h"
#include "head/hosts.h"
#include "head/input.h"
#include "head/names.h"
#include "head/queue.h"
#include "head/routing.h"
#include "head/slots.h"
#include "head/watchers.h"
#include "model/launch.h"
#include "model/layout.h"
#include "tree/router.h"

static void (*on_conclusion)(void);

void life_on_conclusion(void (*callback)(void))
{
    on_conclusion = callback;
}

void job_answer(struct job *job)
{
    struct run *run = job->run;
    if (run->answered)
        return;
    run->answered = true;
    if (run->stillborn)
        answer_error(run->request, run->stillborn);
    else if (job->state == JOB_STATE__QUEUED && run->submit->await_start)
        refuse(run->request, STATUS_RUNTIME, "the job was ended while it was queued");
    else
        answer(run->request, PB(reply, .job = job->id));
    if (!job->parent && job->family->owner)
        watcher_unmute(job->family->owner);
}

static void create_shares(struct run *run)
{
    const Layout *layout = run->launch.layout;
    arrsetcap(run->shares, layout->n_hosts);
    for (size_t i = 0; i < layout->n_hosts; i++) {
        arrput(run->shares, (struct share){.daemon = layout->hosts[i]->daemon});
        hmput(run->share_of, layout->hosts[i]->daemon, &run->shares[i]);
    }
    run->unlaunched = run->unfinished = (uint32_t)layout->n_hosts;
}

void job_launch(struct job *job)
{
    struct run *run = job->run;
    slots_take(job);
    create_shares(run);
    uint32_t host_count, slots = hosts_total_slots(&host_count);
    /* A program that was started on a host without slots has one of its own. */
    const struct run *root = job->family->root->run;
    bool outside = root && root->submit->here && !hosts_all()[root->shares->daemon].slots;
    slots += outside;
    host_count += outside;
    uint32_t usize = run->spec->context->usize;
    run->launch = *PB(launch, .job = job->id, .spec = run->spec, .layout = run->launch.layout,
                      .parent = run->submit->parent, .universe = usize ? usize : slots,
                      .spans_hosts = host_count > 1, .origin = job->family->origin,
                      .credit = routing_first_credit(job));
    job->state = JOB_STATE__STARTING;
    job->size = run->launch.layout->size;
    job->hosts = xstrdup(layout_host_summary(&run->arena, run->launch.layout));
    job->began_ms = clock_ms();
    job_tell_nodes(job, 0, &run->launch, NULL);
    ending_start_timeout(job);
}

void job_launched_on(struct job *job, struct share *share)
{
    if (share->launched)
        return;
    share->launched = true;
    if (--job->run->unlaunched)
        return;
    if (job->state == JOB_STATE__STARTING)
        job->state = JOB_STATE__RUNNING;
    /* A spawn that has failed is answered once its slots are free again. */
    if (job->run->stillborn)
        return;
    job_answer(job);
    struct watcher *owner = job->family->owner;
    if (!job->parent && owner && job->run->spec->stdin_to != STDIN_TO__NOBODY)
        watcher_send(owner, PB(started, .watcher = owner->id, .job = job->id), NULL);
}

void job_finished_on(struct job *job, struct share *share)
{
    if (share->finished)
        return;
    ending_release_abort(job);
    job_launched_on(job, share);
    share->finished = true;
    slots_give_back(job, share);
    queue_wake();
    fences_excuse(job, share);
    if (!--job->run->unfinished)
        job_end(job);
}

static void conclude(struct job *job)
{
    bool is_root = !job->parent;
    watchers_conclude(job);
    job_retire(job);
    if (is_root && on_conclusion)
        on_conclusion();
}

/* An awaited owner counts as one more member of the root that has not ended. */
static void count_down(struct job *job)
{
    struct family *family = job->family;
    if (--job->unfinished == family->awaits_owner && !job->parent) {
        help_sum_up(family);
        slots_unreserve(family);
        queue_wake();
        if (family->awaits_owner)
            watcher_tell_end(family->owner, job);
    }
    if (!job->unfinished)
        conclude(job);
}

void family_stop_awaiting_owner(struct family *family)
{
    family->awaits_owner = false;
    if (!--family->root->unfinished)
        conclude(family->root);
}

void job_end(struct job *job)
{
    struct run *run = job->run;
    job_answer(job);
    job->state = JOB_STATE__ENDED;
    job->ended_ms = clock_ms();
    fences_fail(job);
    names_drop_job(job);
    input_drop_job(job);
    routing_end_credit(job);
    router_multicast(
        &(struct letter){HEAD, {.port = PORT_PMIX}, .body = PB(forget, .job = job->id)},
        run->known_to_pmix, arrlenu(run->known_to_pmix));
    watchers_tell_own_end(job);
    job_drop_run(job);
    for (struct job *above; job; job = above) {
        above = job->parent;
        count_down(job);
    }
}

void job_note_pmix(struct job *job, uint32_t daemon)
{
    /* A daemon that is named twice gets one Forget all the same. */
    arrput(job->run->known_to_pmix, daemon);
}

void life_take_describe(const struct frame *request)
{
    struct job *job = job_find_for(request, request->envelope->describe->job);
    if (!job)
        return;
    if (!job->run || job->state == JOB_STATE__QUEUED) {
        refuse(request, STATUS_FAILURE, "job %u is not running", job->id);
        return;
    }
    struct arena arena = {0};
    job_note_pmix(job, request->letter.from.daemon);
    answer(request, launch_without_environment(&arena, &job->run->launch));
    arena_clear(&arena);
}
