#include "head/watchers.h"

#include "head/ending.h"
#include "head/hosts.h"
#include "head/life.h"
#include "head/routing.h"
#include "head/signalling.h"
#include "model/inheritance.h"
#include "tree/router.h"

static struct endpoint {
    struct address key;
    struct watcher **value;
} * endpoints;

/* Those that want every job, or one that does not exist yet. */
static struct watcher **expectant;

struct watcher *watcher_find(struct address address, uint32_t id)
{
    struct watcher **watchers = hmget(endpoints, address);
    FOR_EACH (watcher, watchers)
        if ((*watcher)->id == id)
            return *watcher;
    return NULL;
}

static struct watcher *create_watcher(struct address address, uint32_t id, uint32_t wanted)
{
    struct watcher *watcher = NEW(struct watcher), **watchers = hmget(endpoints, address);
    *watcher = (struct watcher){.address = address, .id = id, .references = 1, .wanted = wanted};
    TAILQ_INIT(&watcher->owned);
    arrput(watchers, watcher);
    hmput(endpoints, address, watchers);
    return watcher;
}

static void release(struct watcher *watcher)
{
    if (!--watcher->references)
        free(watcher);
}

void watcher_send(struct watcher *watcher, const void *body, struct blob *bulk)
{
    struct letter letter = {HEAD, watcher->address, .body = body, .bulk = bulk};
    if (watcher->muted)
        arrput(watcher->withheld, frame_from_letter(&letter));
    else if (!watcher->closed)
        router_send(&letter);
}

void watcher_unmute(struct watcher *watcher)
{
    watcher->muted = false;
    FOR_EACH (frame, watcher->withheld) {
        watcher_send(watcher, (*frame)->letter.body, (*frame)->letter.bulk);
        frame_release(*frame);
    }
    arrfree(watcher->withheld);
}

void watcher_tell_end(struct watcher *watcher, const struct job *job)
{
    if (!job->parent && !watcher->is_owner && job->family->recorder.port)
        post(PORT_HEAD, job->family->recorder, PB(awaited, .job = job->id));
    routing_report_gap(watcher);
    watcher_send(watcher,
                 PB(ended, .watcher = watcher->id, .job = job->id, .status = job->family_status,
                    .family = true),
                 NULL);
}

bool watchers_are_behind(void)
{
    for (ptrdiff_t i = 0; i < hmlen(endpoints); i++)
        FOR_EACH (watcher, endpoints[i].value)
            if (!(*watcher)->is_owner && (*watcher)->unconsumed)
                return true;
    return false;
}

static void add_viewer(struct job *job, struct watcher *watcher, uint32_t channels, bool direct)
{
    for (ptrdiff_t i = arrlen(job->viewers) - 1; i >= 0; i--) {
        if (job->viewers[i].watcher->closed) {
            release(job->viewers[i].watcher);
            arrdel(job->viewers, i);
        }
    }
    watcher->references++;
    arrput(job->viewers, ((struct viewer){watcher, channels, direct}));
}

static uint32_t pass_down(const struct job *child, uint32_t wanted, uint32_t of_parent)
{
    return inherited_channels(wanted, of_parent, &child->forwarding, child->family->no_inherit);
}

uint32_t channels_reaching(const struct job *top, uint32_t wanted, const struct job *job)
{
    const struct job **line = NULL;
    for (; job && job != top; job = job->parent)
        arrput(line, job);
    uint32_t channels = job ? wanted : 0;
    while (arrlen(line))
        channels = pass_down(arrpop(line), wanted, channels);
    arrfree(line);
    return channels;
}

static void add_owner(struct job *job)
{
    const Submit *submit = job->run->submit;
    struct address address = job->run->request->letter.from;
    struct family *family = job->family;
    struct watcher *owner = watcher_find(address, submit->watcher);
    if (!owner)
        owner = create_watcher(address, submit->watcher, ALL_CHANNELS);
    owner->is_owner = true;
    owner->muted = submit->await_start;
    family->owner = owner;
    family->awaits_owner = submit->await_owner;
    family->recorder = submit->await_owner ? address : (struct address){0};
    family->is_owners_last = submit->last && address.daemon == HEAD_DAEMON;
    job->unfinished += submit->await_owner;
    TAILQ_INSERT_TAIL(&owner->owned, family, of_owner);
    add_viewer(job, owner, inherited_channels(ALL_CHANNELS, ALL_CHANNELS, &job->forwarding, false),
               true);
}

void watchers_take_job(struct job *job)
{
    job->reaching_root = channels_reaching(job->family->root, ALL_CHANNELS, job);
    FOR_EACH (viewer, job->parent ? job->parent->viewers : NULL)
        if (!viewer->watcher->closed)
            add_viewer(job, viewer->watcher,
                       pass_down(job, viewer->watcher->wanted, viewer->channels), false);
    if (!job->parent && job->run->submit->watcher)
        add_owner(job);
    FOR_EACH (entry, expectant) {
        struct watcher *watcher = *entry;
        if (watcher->every_job ? !job->parent : watcher->job == job->id)
            add_viewer(job, watcher, watcher->wanted, !watcher->every_job);
    }
}

void watchers_tell_own_end(struct job *job)
{
    FOR_EACH (viewer, job->run->stillborn ? NULL : job->viewers) {
        struct watcher *watcher = viewer->watcher;
        if (watcher->every_job)
            watcher_send(watcher,
                         PB(ended, .watcher = watcher->id, .job = job->id, .status = job->status),
                         NULL);
    }
}

static void disown(struct family *family)
{
    TAILQ_REMOVE(&family->owner->owned, family, of_owner);
    family->owner = NULL;
}

void watchers_conclude(struct job *job)
{
    FOR_EACH (viewer, job->viewers) {
        if (viewer->direct)
            watcher_tell_end(viewer->watcher, job);
        release(viewer->watcher);
    }
    arrfree(job->viewers);
    struct family *family = job->family;
    if (job->parent || !family->owner)
        return;
    /* That ends a private DVM sooner than if it waited for its command to hang up. */
    if (family->is_owners_last)
        port_finish(family->owner->address.port);
    disown(family);
}

static void watch_from(struct job *top, struct watcher *watcher)
{
    struct job *job;
    TAILQ_FOREACH (job, &top->family->jobs, in_family)
        if (job_descends_from(job, top))
            add_viewer(job, watcher, channels_reaching(top, watcher->wanted, job),
                       job == top && !watcher->every_job);
}

static void watch_every_job(struct watcher *watcher)
{
    uint32_t *ids = job_ids(false);
    FOR_EACH (id, ids)
        if (!job_find(*id)->parent)
            watch_from(job_find(*id), watcher);
    arrfree(ids);
}

/* Answers a Watch for a job of which only the status is left, and returns whether it is one. */
static bool watch_forgotten(const struct frame *request)
{
    const Watch *watch = request->envelope->watch;
    uint32_t status;
    if (!job_is_forgotten(watch->job, &status))
        return false;
    answer_ok(request);
    post(PORT_HEAD, request->letter.from,
         PB(ended, .watcher = watch->watcher, .job = watch->job, .status = status, .family = true,
            .forgotten = true));
    return true;
}

void watchers_take_watch(const struct frame *request)
{
    const Watch *watch = request->envelope->watch;
    if (watch_forgotten(request))
        return;
    bool expects = !watch->job || (watch->may_be_future && watch->job >= job_next_id());
    struct job *job = expects ? NULL : job_find_for(request, watch->job);
    if (!expects && !job)
        return;
    struct watcher *watcher = create_watcher(request->letter.from, watch->watcher, watch->channels);
    watcher->job = watch->job;
    watcher->every_job = !watch->job;
    watcher->one_rank = watch->one_rank;
    watcher->rank = watch->rank;
    answer_ok(request);
    if (expects)
        arrput(expectant, watcher);
    if (watcher->every_job)
        watch_every_job(watcher);
    if (job && watch->replay)
        routing_replay(watcher, job);
    if (job && job->unfinished)
        watch_from(job, watcher);
    else if (job)
        watcher_tell_end(watcher, job);
}

static void abandon(struct family *family)
{
    bool awaited = family->awaits_owner;
    disown(family);
    routing_resume(family);
    /* An awaited owner keeps the family from being concluded, and so freed, before the last line.
     */
    if (awaited && family->root->unfinished > 1 && !family->root->family_status)
        job_fail(family->root, STATUS_RUNTIME, "job %u lost brood-recorder, which wrote its output",
                 family->root->id);
    if (!family->outlives_owner)
        family_end_hastily(family->root);
    if (awaited)
        family_stop_awaiting_owner(family);
}

static void close_watcher(struct watcher *watcher)
{
    watcher->closed = true;
    watcher_unmute(watcher);
    for (ptrdiff_t i = arrlen(expectant) - 1; i >= 0; i--)
        if (expectant[i] == watcher)
            arrdel(expectant, i);
    while (!TAILQ_EMPTY(&watcher->owned))
        abandon(TAILQ_FIRST(&watcher->owned));
    release(watcher);
}

void watchers_take_unwatch(const struct frame *request)
{
    struct endpoint *endpoint = hmgetp_null(endpoints, request->letter.from);
    for (ptrdiff_t i = 0; endpoint && i < arrlen(endpoint->value); i++) {
        struct watcher *watcher = endpoint->value[i];
        if (watcher->id == request->envelope->unwatch->watcher) {
            arrdel(endpoint->value, i);
            close_watcher(watcher);
            break;
        }
    }
    answer_ok(request);
}

void watchers_drop_endpoint(struct address address)
{
    struct watcher **watchers = hmget(endpoints, address);
    (void)hmdel(endpoints, address);
    FOR_EACH (watcher, watchers)
        close_watcher(*watcher);
    arrfree(watchers);
}

void watchers_drop_lost(void)
{
    for (ptrdiff_t i = hmlen(endpoints) - 1; i >= 0; i--)
        if (hosts_all()[endpoints[i].key.daemon].state == HOST_LOST)
            watchers_drop_endpoint(endpoints[i].key);
}
