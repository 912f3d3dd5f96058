/* The table of local jobs. */
#include "model/layout.h"
#include "node/job.h"
#include "pmi/server.h"
#include "topology/binder.h"
#include "topology/shape.h"
#include "tree/router.h"
#include "tree/self.h"

static struct local_job **jobs;

struct local_job **local_jobs(void)
{
    return jobs;
}

struct local_job *local_job_find(uint32_t id)
{
    FOR_EACH (job, jobs)
        if ((*job)->id == id)
            return *job;
    return NULL;
}

static int by_number(const void *wanted, const void *rank)
{
    uint32_t a = *(const uint32_t *)wanted, b = ((const struct rank *)rank)->number;
    return COMPARE(a, b);
}

struct rank *local_job_rank(struct local_job *job, uint32_t number)
{
    return job ? bsearch(&number, job->ranks, job->count, sizeof *job->ranks, by_number) : NULL;
}

uint32_t rank_local(const struct rank *rank)
{
    return (uint32_t)(rank - rank->job->ranks);
}

void tell_head(const void *body)
{
    /* Jobs that end because the daemon leaves have not finished. The head hears of the loss. */
    if (!node_is_leaving())
        post(PORT_NODE, HEAD, body);
}

static bool is_oversubscribed(const struct local_job *job)
{
    uint64_t ranks = job->count;
    FOR_EACH (other, jobs)
        ranks += (*other)->running;
    /* Simulated hosts share their cores, and cannot see one another's ranks. */
    if (self.dvm->simulated)
        ranks = MAX(ranks, MAX(job->launch->universe, job->launch->layout->size));
    const Shape *shape = shape_of_this_host();
    return ranks > (job->launch->spec->mapping->hwthreads_as_cpus ? shape->threads : shape->cores);
}

static void init_rank(struct local_job *job, uint32_t local)
{
    struct rank *rank = &job->ranks[local];
    *rank = (struct rank){
        .job = job,
        .number = job->numbers[local],
        .outlets = {{rank, CHANNEL__STDOUT, -1}, {rank, CHANNEL__STDERR, -1}},
        .inlet = {-1},
    };
}

struct local_job *local_job_create(struct frame *frame)
{
    const Launch *launch = frame->envelope->launch;
    uint32_t host = (uint32_t)layout_find_daemon(launch->layout, self.daemon);
    struct local_job *job = NEW(struct local_job);
    job->id = launch->job;
    job->frame = frame_hold(frame);
    job->launch = launch;
    job->context = launch->spec->context;
    job->credit = (int64_t)launch->credit;
    job->count = launch->layout->hosts[host]->ranks;
    job->numbers = layout_ranks_on_host(&job->arena, launch->layout, host);
    job->ranks = ARENA_ARRAY(&job->arena, struct rank, job->count);
    for (uint32_t local = 0; local < job->count; local++)
        init_rank(job, local);
    job->pmi = pmi_job_create(launch, host, job->numbers, &rank_pmi_events, job);
    job->oversubscribed = is_oversubscribed(job);
    arrput(jobs, job);
    return job;
}

void local_job_finish(struct local_job *job)
{
    tell_head(PB(finished, .job = job->id, .known_to_pmix = job->known_to_pmix));
    size_t index = 0;
    while (jobs[index] != job)
        index++;
    arrdel(jobs, index);
    pmi_port_close(job->pmi_port);
    leftovers_forget(job);
    pmi_job_destroy(job->pmi);
    binding_destroy(job->binding);
    trigger_destroy(job->prompt_timer);
    trigger_destroy(job->linger);
    arrfree(job->paused);
    arrfree(job->inputs);
    frame_release(job->frame);
    arena_clear(&job->arena);
    free(job);
    if (!arrlen(jobs))
        node_note_idle();
}
