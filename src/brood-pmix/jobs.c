#include "brood-pmix/jobs.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "base/work.h"
#include "brood-pmix/internals.h"
#include "brood-pmix/job_info.h"
#include "brood-pmix/uplink.h"
#include "model/large_job.h"
#include "model/layout.h"
#include "process/job_folders.h"

struct need {
    size_t missing;
    loop_callback *callback;
    void *context;
};

struct job {
    uint32_t number;
    struct arena arena;
    const Layout *layout; /* NULL until libpmix is given the job */
    const struct rank_table *large_ranks;
    char **sets;         /* the process set of each app */
    uint32_t named_root; /* whose own namespace it holds, or 0 */
    bool ready;          /* libpmix has taken it in, and its folders exist */
    struct need **needs; /* until then */
    uint64_t tag;        /* the tag of the Describe or SyncJobs that is under way */
    struct frame *description;
};

/* What libpmix borrows while it takes a job in. */
struct registration {
    uint32_t job;
    bool has_folders;
    char **rank_folders;
    struct arena arena;
    pmix_info_t *infos;
};

static struct {
    uint32_t key;
    struct job *value;
} * jobs;

static struct job *job_create(uint32_t number)
{
    struct job *job = NEW(struct job);
    job->number = number;
    hmput(jobs, number, job);
    return job;
}

static void count_down(struct need *need)
{
    if (--need->missing)
        return;
    need->callback(need->context);
    free(need);
}

static void stop_fetching(struct job *job)
{
    endpoint_cancel(uplink, job->tag);
    frame_release(job->description);
    job->description = NULL;
}

static void release_needs(struct job *job)
{
    struct need **needs = job->needs;
    job->needs = NULL;
    FOR_EACH (need, needs)
        count_down(*need);
    arrfree(needs);
}

static void job_destroy(struct job *job)
{
    (void)hmdel(jobs, job->number);
    stop_fetching(job);
    release_needs(job);
    if (job->named_root)
        namespace_release(job->named_root);
    arena_clear(&job->arena);
    free(job);
}

static void registration_finish(void *context)
{
    struct registration *registration = context;
    struct job *job = hmget(jobs, registration->job);
    if (job && job->layout) {
        job->ready = true;
        release_needs(job);
    } else if (registration->has_folders) { /* it ended while they were being made */
        job_folders_remove(setup->folder, setup->shm_folder, registration->job, NULL, NULL);
    }
    arrfree(registration->rank_folders);
    arena_clear(&registration->arena);
    free(registration);
}

/* On a thread. A rank that finds none does without. */
static void make_rank_folders(void *context)
{
    const struct registration *registration = context;
    FOR_EACH (folder, registration->rank_folders)
        mkdir(*folder, S_IRWXU);
}

static void on_job_folders_made(void *registration)
{
    work_start(make_rank_folders, registration_finish, registration);
}

static void on_registered(void *context)
{
    struct registration *registration = context;
    arrfree(registration->infos);
    if (registration->has_folders)
        job_folders_make(setup->folder, setup->shm_folder, registration->job, on_job_folders_made,
                         registration);
    else
        registration_finish(registration);
}

static void remember(struct job *job, const Launch *launch)
{
    const JobSpec *spec = launch->spec;
    Launch kept = *launch;
    job->layout = kept.layout = PB_COPY(&job->arena, launch->layout);
    if (job_is_large(job->layout))
        job->large_ranks = rank_table_create(&job->arena, &kept);
    job->sets = ARENA_ARRAY(&job->arena, char *, spec->n_apps);
    for (size_t i = 0; i < spec->n_apps; i++)
        job->sets[i] = arena_strdup(&job->arena, spec->apps[i]->pset);
    if (text_given(spec->context->root_namespace)) {
        job->named_root = launch->root;
        namespace_hold(launch->root, spec->context->root_namespace);
    }
}

static void register_job(struct job *job, const LocalJob *borrowed, bool runs_here)
{
    struct registration *registration = NEW(struct registration);
    struct arena *arena = &registration->arena;
    const LocalJob *local = PB_COPY(arena, borrowed);
    remember(job, local->launch);
    stop_fetching(job);

    int host = runs_here ? layout_find_daemon(job->layout, setup->daemon) : -1;
    uint32_t count = host < 0 ? 0 : layout_rank_count(job->layout, host);
    const uint32_t *ranks = count ? layout_ranks_on_host(arena, job->layout, host) : NULL;
    registration->job = job->number;
    registration->has_folders = count > 0;
    const char *folder = count ? job_folder(arena, setup->folder, job->number) : NULL;
    registration->infos = job_info_build(arena, local, folder);
    pmix_proc_t proc = proc_to_pmix(job->number, EVERY_RANK);
    PMIx_server_register_nspace(proc.nspace, (int)count, registration->infos,
                                arrlenu(registration->infos), ignore_completion, NULL);
    for (uint32_t i = 0; i < count; i++) {
        proc.rank = ranks[i];
        arrput(registration->rank_folders, rank_folder(arena, folder, ranks[i]));
        PMIx_server_register_client(&proc, geteuid(), getegid(), NULL, ignore_completion, NULL);
    }
    after_libpmix(on_registered, registration);
}

void jobs_add_local(const LocalJob *local)
{
    struct job *job = hmget(jobs, local->launch->job);
    if (!job)
        job = job_create(local->launch->job);
    if (!job->layout)
        register_job(job, local, true);
}

/* Also follows a SyncJobs that did not bring the job, whose ranks here must then have ended. */
static void register_as_described(void *context, struct frame *unused)
{
    struct job *job = context;
    register_job(job, PB(local_job, .launch = job->description->envelope->launch), false);
}

static void on_described(void *context, struct frame *reply)
{
    struct job *job = context;
    if (reply->envelope->body_case != ENVELOPE__BODY_LAUNCH) {
        job_destroy(job);
        return;
    }
    job->description = frame_hold(reply);
    if (layout_find_daemon(reply->envelope->launch->layout, setup->daemon) < 0)
        register_as_described(job, NULL);
    else
        job->tag =
            uplink_request(LOCAL(PORT_NODE), PB(sync_jobs), NULL, register_as_described, job);
}

void jobs_need(const pmix_proc_t *procs, size_t count, loop_callback *callback, void *context)
{
    struct need *need = NEW(struct need);
    *need = (struct need){1, callback, context};
    for (size_t i = 0; i < count; i++) {
        uint32_t number = proc_from_pmix(&procs[i]).job;
        if (!number)
            continue;
        struct job *job = hmget(jobs, number);
        if (!job) {
            job = job_create(number);
            job->tag = uplink_request(HEAD, PB(describe, .job = number), NULL, on_described, job);
        }
        if (!job->ready) {
            need->missing++;
            arrput(job->needs, need);
        }
    }
    count_down(need);
}

const struct rank_table *jobs_large_ranks(uint32_t number)
{
    const struct job *job = hmget(jobs, number);
    return job && job->ready ? job->large_ranks : NULL;
}

const Layout *jobs_layout(uint32_t number)
{
    const struct job *job = hmget(jobs, number);
    return job && job->ready ? job->layout : NULL;
}

const char *jobs_process_set(const Proc *proc)
{
    const Layout *layout = jobs_layout(proc->job);
    if (!layout || proc->rank >= layout->size)
        return NULL;
    const char *name = hmget(jobs, proc->job)->sets[layout_span_of(layout, proc->rank)->app];
    return *name ? name : NULL;
}

bool jobs_find_daemon(const Proc *proc, uint32_t *daemon)
{
    const struct job *job = hmget(jobs, proc->job);
    if (!job || !job->ready || proc->rank >= job->layout->size)
        return false;
    *daemon = layout_daemon_of(job->layout, proc->rank);
    return true;
}

void jobs_forget(uint32_t number)
{
    struct job *job = hmget(jobs, number);
    /* Also those of a job that only an earlier helper knew. */
    job_folders_remove(setup->folder, setup->shm_folder, number, NULL, NULL);
    if (!job)
        return;
    pmix_proc_t whole = proc_to_pmix(number, EVERY_RANK);
    job_destroy(job);
    internals_deregister(whole.nspace);
}
