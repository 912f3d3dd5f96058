#include "head/queue.h"

#include "head/dependencies.h"
#include "head/gpus.h"
#include "head/hosts.h"
#include "head/job_names.h"
#include "head/job_state.h"
#include "head/output.h"
#include "head/placing.h"
#include "head/schedule.h"
#include "head/shapes.h"
#include "head/soft.h"
#include "head/watchers.h"

static bool is_complete(const Submit *submit)
{
    const JobSpec *spec = submit->spec;
    if (!spec || !spec->mapping || !spec->n_apps || !(spec->context || submit->parent))
        return false;
    for (size_t i = 0; i < spec->n_apps; i++)
        if (!spec->apps[i]->n_argv)
            return false;
    return true;
}

/* The library will only tell the parent that its spawn failed, so the user is told why. */
static void reject(struct head *head, const struct frame *request, const struct error *error)
{
    const Proc *parent = request->envelope->submit->parent;
    struct job *job = parent ? job_find(head, parent->job) : NULL;
    if (job && job_is_healthy(job))
        job_notice(job, "job %u, rank %u on %s could not spawn: %s", job->id, parent->rank,
                   host_name(head, request->message.from.daemon), error->text);
    reply_error(head->endpoint, request, error);
}

static bool may_admit(struct head *head, const Submit *submit, struct job **parent,
                      struct error *error)
{
    *parent = submit->parent ? job_find(head, submit->parent->job) : NULL;
    if (head->stop_check)
        return FAIL(error, STATUS_RUNTIME, "the DVM is stopping");
    if (submit->parent && !job_is_healthy(*parent))
        return FAIL(error, STATUS_RUNTIME, "the parent job is ending");
    return job_name_is_free(head, submit->name, error);
}

static bool check_stdin(const JobSpec *spec, const Layout *layout, struct error *error)
{
    return !layout || spec->stdin_to != STDIN_TO__ONE || spec->stdin_rank < layout->size ||
           FAIL(error, STATUS_USAGE, "standard input cannot go to rank %u of a job of %u",
                spec->stdin_rank, layout->size);
}

/* For a program that runs already. Under Slurm, the host of the head may have a second daemon, and
 * that one has its slots. */
static enum place_result place_beside_sender(struct job *job, struct error *error)
{
    struct head *head = job->head;
    struct run *run = job->run;
    const struct host *chosen = &hosts_all(head)[job->family->origin];
    FOR_EACH (host, hosts_all(head))
        if (!chosen->slots && host->slots && host->state == HOST_UP &&
            host_is_at(host, chosen->daemon))
            chosen = host;
    struct host_resources resources = {.name = chosen->wanted.name,
                                       .daemon = chosen->daemon,
                                       .slots = 1,
                                       .free = 1,
                                       .shape = &chosen->shape};
    return place_job(&run->layout_arena, run->spec, &resources, 1, PLACE_NOW, &run->launch.layout,
                     error);
}

/* NULL if the job can never run. */
static struct job *create_and_place(struct head *head, struct frame *request, struct job *parent,
                                    enum place_result *result, struct error *error)
{
    const Submit *submit = request->envelope->submit;
    if ((!*head->dvm->name || submit->spec->overlap) && !parent &&
        submit->spec->mapping->oversubscribe == OVERSUBSCRIBE__UNSET)
        submit->spec->mapping->oversubscribe = OVERSUBSCRIBE__ALLOW;
    struct job *job = job_create(head, request, parent);
    soft_fit(job);
    enum place_mode mode = submit_waits_for_slots(head, submit) ? PLACE_QUEUED : PLACE_NOW;
    *result = submit->here ? place_beside_sender(job, error) : job_place(job, mode, error);
    if (*result == PLACE_REFUSED && mode == PLACE_QUEUED && job_needs_drained_hosts(job))
        *result = PLACE_LATER;
    if (*result != PLACE_REFUSED && check_stdin(submit->spec, job->run->launch.layout, error))
        return job;
    job_discard(job);
    return NULL;
}

static void pass_jobs_of_owner(struct job *job)
{
    struct job *first = TAILQ_FIRST(&job->head->queue);
    while (first->family->owner != job->family->owner)
        first = TAILQ_NEXT(first, in_list);
    if (first == job)
        return;
    TAILQ_REMOVE(&job->head->queue, job, in_list);
    TAILQ_INSERT_BEFORE(first, job, in_list);
}

static void enqueue(struct job *job, enum place_result result, const uint32_t *after)
{
    struct head *head = job->head;
    const Submit *submit = job->run->submit;
    uint32_t id = job->id;
    job_names_add(job, submit->name);
    watchers_take_job(job);
    if (!job->parent && !submit->await_start)
        job_reply(job);
    job_enter_queue(job);
    if (submit->is_retry && job->family->owner)
        pass_jobs_of_owner(job);
    dependencies_add(job, after);
    if (!job_is_healthy(job_find(head, id)))
        return;
    if (result == PLACED &&
        (!submit_waits_for_slots(head, submit) || TAILQ_FIRST(&head->queue) == job)) {
        schedule_start(job);
        return;
    }
    job_pack(job);
    loop_event_soon(head->schedule);
}

static void admit(struct head *head, struct frame *request, const struct error *growth_failure)
{
    const Submit *submit = request->envelope->submit;
    struct job *parent, *job;
    struct error error;
    enum place_result result;
    uint32_t *after = NULL;
    if (!growth_failure && may_admit(head, submit, &parent, &error) &&
        dependencies_find(head, submit, &after, &error) &&
        (job = create_and_place(head, request, parent, &result, &error)))
        enqueue(job, result, after);
    else
        reject(head, request, growth_failure ? growth_failure : &error);
    arrfree(after);
}

/* The spawn is placed first, and queued jobs get what it leaves of the new hosts. */
static void admit_after_growth(struct head *head, struct frame *request,
                               const struct error *failure)
{
    if (failure)
        admit(head, request, failure);
    else
        shapes_await(head, request, admit);
    loop_event_soon(head->schedule);
}

void queue_take_submit(struct head *head, struct frame *request)
{
    const Submit *submit = request->envelope->submit;
    if (!is_complete(submit)) {
        reply_errorf(head->endpoint, request, STATUS_USAGE, "the job names no program");
        return;
    }
    gpus_inherit_amount(head, submit);
    if (submit->spec->n_add_hosts)
        hosts_add(head, submit->spec->add_hosts, submit->spec->n_add_hosts, request,
                  admit_after_growth);
    else
        shapes_await(head, request, admit);
}
