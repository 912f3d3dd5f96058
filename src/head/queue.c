#include "head/queue.h"

#include "formats/host_name.h"
#include "head/ending.h"
#include "head/hosts.h"
#include "head/life.h"
#include "head/routing.h"
#include "head/signalling.h"
#include "head/slots.h"
#include "head/watchers.h"
#include "tree/router.h"
#include "tree/self.h"

enum {
    /* How many waiting jobs are passed over in search of one that wants other hosts. */
    LOOK_AHEAD = 64
};

static struct job_list queue = TAILQ_HEAD_INITIALIZER(queue);
static bool closed_for_good;

void queue_remove(struct job *job)
{
    TAILQ_REMOVE(&queue, job, in_line);
}

void queue_close(void)
{
    closed_for_good = true;
}

/* First come, first served on each host: a job that must wait closes its hosts to all behind it,
 * so that none starves. */
static void schedule(void *context)
{
    bool *closed = xcalloc(arrlenu(hosts_all()), sizeof *closed);
    unsigned passed_over = 0;
    for (struct job *job = TAILQ_FIRST(&queue), *next; job; job = next) {
        next = TAILQ_NEXT(job, in_line);
        struct error error;
        enum place_result result = slots_place(job, PLACE_QUEUED, closed, &error);
        if (result == PLACED) {
            queue_remove(job);
            job_launch(job);
        } else if (result == PLACE_REFUSED) {
            job_fail(job, STATUS_RUNTIME, "job %u can no longer run: %s", job->id, error.text);
            job_signal(job, SIGKILL);
        } else if (!slots_close_for(job, closed) || ++passed_over == LOOK_AHEAD) {
            break;
        }
    }
    free(closed);
}

void queue_wake(void)
{
    static struct trigger *wake;
    if (TAILQ_EMPTY(&queue))
        return;
    if (!wake)
        wake = trigger_timer(schedule, NULL);
    trigger_soon(wake);
}

static bool is_whole(const Submit *submit)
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
static void turn_down(const struct frame *request, const struct error *error)
{
    const Proc *parent = request->envelope->submit->parent;
    struct job *job = parent ? job_find(parent->job) : NULL;
    if (job && job->state < JOB_STATE__ENDING)
        job_notice(job, "job %u, rank %u on %s could not spawn: %s", job->id, parent->rank,
                   host_name(request->letter.from.daemon), error->text);
    answer_error(request, error);
}

static bool may_enter(const Submit *submit, struct job **parent, struct error *error)
{
    *parent = submit->parent ? job_find(submit->parent->job) : NULL;
    if (closed_for_good)
        return FAIL(error, STATUS_RUNTIME, "the DVM is stopping");
    if (submit->parent && (!*parent || (*parent)->state >= JOB_STATE__ENDING))
        return FAIL(error, STATUS_RUNTIME, "the parent job is ending");
    return true;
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
    struct run *run = job->run;
    const struct host *chosen = &hosts_all()[job->family->origin];
    FOR_EACH (host, hosts_all())
        if (!chosen->slots && host->slots && host->state == HOST_UP &&
            host_names_match(host->wanted.name, chosen->wanted.name))
            chosen = host;
    struct host_offer offer = {.name = chosen->wanted.name,
                               .daemon = chosen->daemon,
                               .slots = 1,
                               .free = 1,
                               .shape = &chosen->shape};
    return place_job(&run->layout_arena, run->spec, &offer, 1, PLACE_NOW, &run->launch.layout,
                     error);
}

static void admit(struct frame *request, const struct error *growth_failure)
{
    const Submit *submit = request->envelope->submit;
    struct job *parent;
    struct error error;
    if (growth_failure || !may_enter(submit, &parent, &error)) {
        turn_down(request, growth_failure ? growth_failure : &error);
        return;
    }
    bool private = !*self.dvm->name,
         waits = !parent && !submit->here && (!private || submit->queued);
    if (private && !parent && submit->spec->mapping->oversubscribe == OVERSUBSCRIBE__UNSAID)
        submit->spec->mapping->oversubscribe = OVERSUBSCRIBE__ALLOW;
    struct job *job = job_create(request, parent);
    enum place_result result =
        submit->here ? place_beside_sender(job, &error)
                     : slots_place(job, waits ? PLACE_QUEUED : PLACE_NOW, NULL, &error);
    if (result == PLACE_REFUSED || !check_stdin(submit->spec, job->run->launch.layout, &error)) {
        job_discard(job);
        turn_down(request, &error);
        return;
    }
    watchers_take_job(job);
    if (!parent && !submit->await_start)
        job_answer(job);
    if (result == PLACED && (!waits || TAILQ_EMPTY(&queue))) {
        job_launch(job);
    } else {
        TAILQ_INSERT_TAIL(&queue, job, in_line);
        queue_wake();
    }
}

/* The spawn is placed first, and queued jobs get what it leaves of the new hosts. */
static void admit_after_growth(struct frame *request, const struct error *failure)
{
    admit(request, failure);
    queue_wake();
}

void queue_take_submit(struct frame *request)
{
    const Submit *submit = request->envelope->submit;
    if (!is_whole(submit))
        refuse(request, STATUS_USAGE, "the job names no program");
    else if (submit->spec->n_add_hosts)
        hosts_add(submit->spec->add_hosts, submit->spec->n_add_hosts, request, admit_after_growth);
    else
        admit(request, NULL);
}
