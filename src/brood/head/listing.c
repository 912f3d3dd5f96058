#include "head/listing.h"

#include "head/draining.h"
#include "head/gpus.h"
#include "head/inquiry.h"
#include "model/launch.h"
#include "model/layout.h"

/* Ranks on a daemon that has finished with the job are known to have exited, and no more. */
static void list_ranks(struct arena *arena, JobInfo *info, struct inquiry *inquiry,
                       const struct job *job)
{
    const Layout *layout = job->run->launch.layout;
    const uint32_t *host_of = layout_host_of_ranks(arena, layout);
    const char **names = layout_host_names(arena, layout);
    info->n_ranks = layout->size;
    info->ranks = ARENA_ARRAY(arena, RankInfo *, layout->size);
    RankInfo **reported = inquiry_ranks(inquiry, job);
    FOR_EACH (rank, reported)
        info->ranks[(*rank)->rank] = *rank;
    for (uint32_t rank = 0; rank < layout->size; rank++) {
        if (!info->ranks[rank])
            info->ranks[rank] = PB_IN(arena, rank_info, .job = job->id, .rank = rank,
                                      .exited = job->run->nodes[host_of[rank]].finished);
        info->ranks[rank]->host = (char *)names[host_of[rank]];
        info->ranks[rank]->program =
            job->run->spec->apps[layout_span_of(layout, rank)->app]->argv[0];
    }
}

static JobState shown_state(const struct job *job)
{
    static const JobState healthy[] = {[JOB_QUEUED] = JOB_STATE__QUEUED,
                                       [JOB_STARTING] = JOB_STATE__STARTING,
                                       [JOB_RUNNING] = JOB_STATE__RUNNING,
                                       [JOB_RETRYING] = JOB_STATE__STARTING};
    return job->state <= JOB_RETRYING ? healthy[job->state]
           : job->run                 ? JOB_STATE__ENDING
                                      : JOB_STATE__ENDED;
}

static JobInfo *describe(struct arena *arena, struct inquiry *inquiry, const struct job *job)
{
    Usage usage = inquiry_usage(inquiry, job);
    return PB_IN(arena, job_info, .job = job->id, .parent = job->parent ? job->parent->id : 0,
                 .state = shown_state(job), .size = job->size, .hosts = job->hosts,
                 .command = job_command(arena, job), .status = job->status,
                 .elapsed_ms = (job_has_exited(job) ? job->ended_ms : clock_ms()) - job->began_ms,
                 .waiting = (char *)inquiry_explain(inquiry, job),
                 .name = job->parent ? NULL : (char *)job->family->name,
                 .usage = arena_copy(arena, &usage, sizeof usage));
}

static void reply_jobs(struct head *head, struct inquiry *inquiry, struct job *only,
                       struct frame *request)
{
    const ListJobs *wanted = request->envelope->list_jobs;
    struct arena arena = {0};
    JobList *list = PB(job_list, .unique = head->dvm->unique);
    uint32_t *ids = wanted->job ? NULL : job_ids(head, wanted->finished);
    FOR_EACH (id, ids)
        PB_APPEND(&arena, list, jobs, describe(&arena, inquiry, job_find(head, *id)));
    if (only)
        PB_APPEND(&arena, list, jobs, describe(&arena, inquiry, only));
    if (only && job_has_ranks(only))
        list_ranks(&arena, list->jobs[0], inquiry, only);
    reply_with(head->endpoint, request, list);
    arrfree(ids);
    arena_clear(&arena);
}

void listing_take_jobs(struct head *head, struct frame *request)
{
    uint32_t id = request->envelope->list_jobs->job;
    struct job *only = id ? job_find_for(head, request, id) : NULL;
    if (only || !id)
        inquiry_start(head, only, request, reply_jobs);
}

static char *shown_host_state(const struct host *host)
{
    static char *const states[] = {[HOST_PLANNED] = "starting",
                                   [HOST_STARTING] = "starting",
                                   [HOST_UP] = "up",
                                   [HOST_LOST] = "lost"};
    return host->state != HOST_UP || host->service == HOST_IN_SERVICE ? states[host->state]
           : host->service == HOST_TO_REMOVE                          ? "removing"
                                                                      : "drained";
}

/* One that is idle is only dismissed after the reply, which may have to pass its daemon. */
static bool is_listed(const struct host *host)
{
    if (host->service == HOST_DISMISSED || (host->service == HOST_TO_REMOVE && host_is_idle(host)))
        return false;
    /* No slots: a launching host that is not in the list, or one that never came up. */
    return !host->replaced_by && (host->slots || host->state < HOST_UP);
}

static void reply_hosts(struct head *head, struct frame *request,
                        const struct error *growth_failure)
{
    loop_event_soon(head->schedule);
    if (growth_failure) {
        reply_error(head->endpoint, request, growth_failure);
        return;
    }
    struct arena arena = {0};
    HostList *list = PB(host_list, .unique = head->dvm->unique);
    for (size_t position = 0; position < arrlenu(hosts_all(head)); position++) {
        struct host *host = hosts_listed_at(head, position);
        if (!is_listed(host))
            continue;
        struct gpu_pool gpus = gpus_of_host(head, host);
        HostInfo *info =
            PB_IN(&arena, host_info, .name = host->wanted.name, .daemon = host->daemon,
                  .slots = host->slots, .used = host->used,
                  .free = host->service == HOST_IN_SERVICE ? host_free_slots(host) : 0,
                  .reason = host->service == HOST_FAILING ? host->starts.why_failing : NULL,
                  .state = shown_host_state(host), .shape = host->slots ? &host->shape : NULL,
                  .pid = host->pid, .cpus_per_slot = host->wanted.cpus_per_slot,
                  .max_slots = host->wanted.max_slots, .declared_gpus = gpus.declared,
                  .held_gpu_shares = gpu_pool_held(&gpus),
                  .parent = host->daemon ? (char *)host_name(head, host->parent) : NULL);
        PB_APPEND(&arena, list, hosts, info);
    }
    reply_with(head->endpoint, request, list);
    arena_clear(&arena);
}

void listing_take_hosts(struct head *head, struct frame *request)
{
    draining_change_hosts(head, request, reply_hosts);
}

void listing_resume_hosts(struct head *head)
{
    draining_resume(head, reply_hosts);
}

void listing_take_describe(struct head *head, struct frame *request)
{
    struct job *job = job_find_for(head, request, request->envelope->describe->job);
    if (job && !job_has_ranks(job))
        reply_errorf(head->endpoint, request, STATUS_FAILURE, "job %u is not running", job->id);
    if (!job || !job_has_ranks(job))
        return;
    struct arena arena = {0};
    /* A daemon that is named twice gets one Forget all the same. */
    arrput(job->run->known_to_pmix, request->message.from.daemon);
    reply_with(head->endpoint, request, launch_without_environment(&arena, &job->run->launch));
    arena_clear(&arena);
}
