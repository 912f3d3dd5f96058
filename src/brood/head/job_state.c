#include "head/job_state.h"
#include "head/gpus.h"

#include <signal.h>

#include "head/events.h"
#include "head/failing_hosts.h"
#include "head/fences.h"
#include "head/help.h"
#include "head/hosts.h"
#include "head/names.h"
#include "head/node_ranks.h"
#include "head/output.h"
#include "head/sets.h"
#include "head/slots.h"
#include "head/torch.h"
#include "head/trace.h"
#include "head/watchers.h"
#include "model/layout.h"

/* Runs when the job is in its next state. */
typedef void action(struct job *job, struct job_event event);
static action launch, cancel, requeue, stop_retrying, announce_start, delay_terminate, send_signal,
    terminate, terminate_soon, shorten_grace, send_kill, finish, tell_recorder, complete;

static const struct rule {
    enum job_state state;
    enum job_event_kind event;
    enum job_state next;
    action *act;
} rules[] = {
    // clang-format off
    {JOB_QUEUED,       EVENT_PLACED,      JOB_STARTING,     launch},
    {JOB_QUEUED,       EVENT_TERMINATE,   JOB_EXITED,       cancel},
    {JOB_QUEUED,       EVENT_SIGNAL,      JOB_EXITED,       cancel},
    {JOB_QUEUED,       EVENT_FORCE,       JOB_EXITED,       cancel},
    {JOB_QUEUED,       EVENT_KILL,        JOB_EXITED,       cancel},

    {JOB_STARTING,     EVENT_STARTED,     JOB_RUNNING,      announce_start},
    {JOB_STARTING,     EVENT_START_ERROR, JOB_START_FAILED, send_kill},
    {JOB_STARTING,     EVENT_RETRY,       JOB_RETRYING,     send_kill},
    {JOB_STARTING,     EVENT_FAILURE,     JOB_FAILING,      delay_terminate},
    {JOB_STARTING,     EVENT_TERMINATE,   JOB_TERMINATING,  terminate},
    {JOB_STARTING,     EVENT_SIGNAL,      JOB_TERMINATING,  terminate},
    {JOB_STARTING,     EVENT_FORCE,       JOB_TERMINATING,  terminate_soon},
    {JOB_STARTING,     EVENT_KILL,        JOB_KILLING,      send_kill},

    {JOB_RUNNING,      EVENT_FAILURE,     JOB_FAILING,      delay_terminate},
    {JOB_RUNNING,      EVENT_TERMINATE,   JOB_TERMINATING,  terminate},
    {JOB_RUNNING,      EVENT_SIGNAL,      JOB_TERMINATING,  terminate},
    {JOB_RUNNING,      EVENT_FORCE,       JOB_TERMINATING,  terminate_soon},
    {JOB_RUNNING,      EVENT_KILL,        JOB_KILLING,      send_kill},
    {JOB_RUNNING,      EVENT_FINISHED,    JOB_EXITED,       finish},

    {JOB_RETRYING,     EVENT_FINISHED,    JOB_QUEUED,       requeue},
    {JOB_RETRYING,     EVENT_FAILURE,     JOB_KILLING,      stop_retrying},
    {JOB_RETRYING,     EVENT_TERMINATE,   JOB_KILLING,      stop_retrying},
    {JOB_RETRYING,     EVENT_SIGNAL,      JOB_KILLING,      stop_retrying},
    {JOB_RETRYING,     EVENT_FORCE,       JOB_KILLING,      stop_retrying},
    {JOB_RETRYING,     EVENT_KILL,        JOB_KILLING,      stop_retrying},

    {JOB_START_FAILED, EVENT_FINISHED,    JOB_EXITED,       finish},

    {JOB_FAILING,      EVENT_STARTED,     JOB_FAILING,      announce_start},
    {JOB_FAILING,      EVENT_START_ERROR, JOB_START_FAILED, send_kill},
    {JOB_FAILING,      EVENT_TIMER,       JOB_TERMINATING,  terminate},
    {JOB_FAILING,      EVENT_TERMINATE,   JOB_TERMINATING,  terminate},
    {JOB_FAILING,      EVENT_SIGNAL,      JOB_TERMINATING,  terminate},
    {JOB_FAILING,      EVENT_FORCE,       JOB_TERMINATING,  terminate_soon},
    {JOB_FAILING,      EVENT_KILL,        JOB_KILLING,      send_kill},
    {JOB_FAILING,      EVENT_FINISHED,    JOB_EXITED,       finish},

    {JOB_TERMINATING,  EVENT_STARTED,     JOB_TERMINATING,  announce_start},
    {JOB_TERMINATING,  EVENT_START_ERROR, JOB_START_FAILED, send_kill},
    {JOB_TERMINATING,  EVENT_SIGNAL,      JOB_TERMINATING,  send_signal},
    {JOB_TERMINATING,  EVENT_FORCE,       JOB_TERMINATING,  shorten_grace},
    {JOB_TERMINATING,  EVENT_TIMER,       JOB_KILLING,      send_kill},
    {JOB_TERMINATING,  EVENT_KILL,        JOB_KILLING,      send_kill},
    {JOB_TERMINATING,  EVENT_FINISHED,    JOB_EXITED,       finish},

    {JOB_KILLING,      EVENT_STARTED,     JOB_KILLING,      announce_start},
    {JOB_KILLING,      EVENT_START_ERROR, JOB_START_FAILED, send_kill},
    {JOB_KILLING,      EVENT_FINISHED,    JOB_EXITED,       finish},

    {JOB_EXITED,       EVENT_FAMILY_GONE, JOB_COMPLETE,     complete},
    {JOB_EXITED,       EVENT_AWAIT_FILES, JOB_WRITING,      tell_recorder},

    {JOB_WRITING,      EVENT_WRITTEN,     JOB_COMPLETE,     complete},
    // clang-format on
};

/* What `brood events` and the log call the step into each state. */
static const char *const step_names[JOB_STATES] = {
    [JOB_QUEUED] = "queued",     [JOB_STARTING] = "started",
    [JOB_RUNNING] = "running",   [JOB_START_FAILED] = "start_failed",
    [JOB_FAILING] = "failing",   [JOB_TERMINATING] = "terminating",
    [JOB_KILLING] = "killing",   [JOB_EXITED] = "exited",
    [JOB_WRITING] = "writing",   [JOB_COMPLETE] = "ended",
    [JOB_RETRYING] = "retrying",
};

static void report_state(struct job *job)
{
    const char *step = step_names[job->state];
    events_record(job, step);
    if (job->state == JOB_QUEUED)
        trace(job->head, job, "job %u %s: %s", job->id, step, job->command);
    else if (job->state == JOB_STARTING)
        trace(job->head, job, "job %u %s: %u ranks on %s", job->id, step, job->size, job->hosts);
    else if (job->state == JOB_COMPLETE)
        trace(job->head, job, "job %u %s with status %u", job->id, step, job->family_status);
    else
        trace(job->head, job, "job %u %s", job->id, step);
}

static int signal_of(struct job_event event)
{
    return event.kind == EVENT_SIGNAL ? event.signal : event.kind == EVENT_KILL ? SIGKILL : SIGTERM;
}

/* Runs before the next state is reported, since the report shows these fields. */
static void leave_queue(struct job *job, struct job_event event)
{
    job_unpack(job);
    const Layout *layout = job->run->launch.layout;
    TAILQ_REMOVE(job_list_of(job), job, in_list);
    if (event.kind != EVENT_PLACED) {
        job_record_status(job, (uint32_t)(STATUS_SIGNAL_BASE + signal_of(event)));
        return;
    }
    job->size = layout->size;
    job->hosts = xstrdup(layout_host_summary(&job->run->arena, layout));
    job->began_ms = clock_ms();
}

void job_apply(struct job *job, struct job_event event)
{
    const struct rule *rule = rules;
    while (rule->state != job->state || rule->event != event.kind)
        if (++rule == rules + COUNT_OF(rules))
            return;
    if (job->state == JOB_QUEUED)
        leave_queue(job, event);
    job->state = rule->next;
    if (rule->next != rule->state)
        report_state(job);
    rule->act(job, event);
}

void job_enter_queue(struct job *job)
{
    TAILQ_INSERT_TAIL(&job->head->queue, job, in_list);
    report_state(job);
}

void family_apply(struct job *top, struct job_event event)
{
    struct head *head = top->head;
    uint32_t *ids = job_ids_below(top);
    FOR_EACH (id, ids)
        job_apply(job_find(head, *id), event);
    arrfree(ids);
}

void job_end_with(struct job *job, uint32_t status, enum job_event_kind kind)
{
    if (job->state != JOB_START_FAILED)
        job_record_status(job, status);
    job_apply(job, (struct job_event){kind});
}

void job_reply(struct job *job)
{
    struct run *run = job->run;
    if (!run->awaiting_reply)
        return;
    if (run->start_error)
        reply_error(job->head->endpoint, run->awaiting_reply, run->start_error);
    else
        reply_with(job->head->endpoint, run->awaiting_reply,
                   PB(reply, .job = job->id, .soft = run->soft, .n_soft = run->n_soft));
    run->awaiting_reply = NULL;
    if (!job->parent && job->family->owner)
        watcher_unmute(job->head, job->family->owner);
}

void job_launched_on(struct job *job, struct job_node *node)
{
    if (node->launched)
        return;
    node->launched = true;
    if (!--job->run->unlaunched)
        job_apply(job, (struct job_event){EVENT_STARTED});
}

void job_finished_on(struct job *job, struct job_node *node)
{
    if (node->finished)
        return;
    job_launched_on(job, node);
    node->finished = true;
    job->run->last_finish_ms = clock_ms();
    (void)hmdel(hosts_all(job->head)[node->daemon].jobs, job->id);
    slots_give_back(job, node);
    if (!job->family->fills_gap)
        job->head->known_gap.job = 0;
    loop_event_soon(job->head->schedule);
    fences_skip_node(job, node);
    if (!--job->run->unfinished)
        job_apply(job, (struct job_event){EVENT_FINISHED});
}

/* ---- The actions ---- */

static void create_nodes(struct job *job)
{
    struct run *run = job->run;
    const Layout *layout = run->launch.layout;
    arrsetcap(run->nodes, layout->n_hosts);
    for (size_t i = 0; i < layout->n_hosts; i++) {
        uint32_t daemon = layout_daemon(layout, i);
        arrput(run->nodes, (struct job_node){.daemon = daemon});
        hmput(run->node_of, daemon, &run->nodes[i]);
        hmput(hosts_all(job->head)[daemon].jobs, job->id, true);
    }
    run->unlaunched = run->unfinished = layout->n_hosts;
}

static void launch(struct job *job, struct job_event event)
{
    struct run *run = job->run;
    slots_take(job);
    create_nodes(job);
    if (!job->parent) {
        TAILQ_INSERT_TAIL(&job->head->running, job, in_list);
        job->head->running_with_timeout += job->timeout_ms > 0;
        job->family->is_running = true;
    }
    uint32_t host_count, slots = hosts_total_slots(job->head, &host_count);
    /* A program that was started on a host without slots has one of its own. */
    const struct run *root = job->family->root->run;
    bool outside = root && root->submit->here && !hosts_all(job->head)[root->nodes->daemon].slots;
    uint32_t usize = run->spec->context->usize;
    run->launch =
        *PB(launch, .job = job->id, .spec = run->spec, .layout = run->launch.layout,
            .parent = run->submit->parent, .universe = usize ? usize : MAX(slots + outside, 1),
            .spans_hosts = host_count + outside > 1, .origin = job->family->origin,
            .credit = output_first_credit(job), .root = job->family->root->id,
            .first_global_rank = job->head->launched_ranks,
            .is_batch_line = job->family->in_batch && !job->parent);
    job->head->launched_ranks = (job->head->launched_ranks + job->size) % INT32_MAX;
    job->family->living_ranks += job->size;
    node_ranks_assign(job);
    gpus_tell_of_unused(job);
    if (job_tell_nodes(job, &run->launch)) {
        if (run->spec->context->torch)
            torch_choose_master(job);
        return;
    }
    job_fail(job, STATUS_RUNTIME, "job %u: its arguments and environment are too large to be sent",
             job->id);
    for (size_t left = arrlenu(run->nodes); left--;)
        job_finished_on(job, &run->nodes[left]);
}

static void cancel(struct job *job, struct job_event event)
{
    static const struct error error = {STATUS_RUNTIME, "the job was ended while it was queued"};
    job->run->start_error = job->run->awaiting_reply ? &error : NULL;
    loop_event_soon(job->head->schedule);
    finish(job, event);
}

static void announce_start(struct job *job, struct job_event event)
{
    struct watcher *owner = job->family->owner;
    job_reply(job);
    if (job->state == JOB_RUNNING && !job->status)
        failing_hosts_note_start(job);
    if (!job->parent && owner && job->run->spec->stdin_to != STDIN_TO__NOBODY)
        watcher_send(job->head, owner, PB(started, .watcher = owner->id, .job = job->id), NULL);
}

static void on_timer(void *job)
{
    job_apply(job, (struct job_event){EVENT_TIMER});
}

static void set_timer(struct job *job, uint32_t delay_ms)
{
    if (!job->run->next_signal)
        job->run->next_signal = loop_timer(on_timer, job);
    loop_event_after(job->run->next_signal, delay_ms);
}

static void delay_terminate(struct job *job, struct job_event event)
{
    set_timer(job, TERMINATE_DELAY_MS);
}

static void send_signal(struct job *job, struct job_event event)
{
    job_tell_nodes(job, PB(kill, .job = job->id, .signal = (uint32_t)signal_of(event)));
}

static void terminate(struct job *job, struct job_event event)
{
    send_signal(job, event);
    set_timer(job, job->run->spec->context->grace_ms);
}

static void shorten_grace(struct job *job, struct job_event event)
{
    if (job->run->spec->context->grace_ms > FORCED_GRACE_MS)
        set_timer(job, FORCED_GRACE_MS);
}

static void terminate_soon(struct job *job, struct job_event event)
{
    terminate(job, event);
    shorten_grace(job, event);
}

static void send_kill(struct job *job, struct job_event event)
{
    send_signal(job, (struct job_event){EVENT_KILL});
}

static void stop_retrying(struct job *job, struct job_event event)
{
    job_record_status(job, (uint32_t)(STATUS_SIGNAL_BASE + signal_of(event)));
}

/* For a family that has no rank left. */
static void stop_running(struct job *root)
{
    struct head *head = root->head;
    if (root->family->is_running) {
        TAILQ_REMOVE(&head->running, root, in_list);
        head->running_with_timeout -= root->timeout_ms > 0;
    }
    root->family->is_running = false;
    slots_unreserve(root->family);
    loop_event_soon(head->schedule);
}

/* Gives up what the job's ranks had in the head. */
static void release_services(struct job *job)
{
    fences_fail(job);
    names_drop_job(job);
    sets_drop_job(job);
    output_end_credit(job);
}

static void on_forgotten(void *context, struct frame *reply)
{
    struct job *job = context;
    if (!--job->run->failed_starts->unforgotten)
        loop_event_soon(job->head->schedule);
}

/* The next start has the same namespace and folders, so it must not meet what is left of this one.
 */
static void await_forgetting(struct job *job)
{
    struct run *run = job->run;
    struct failed_starts *failed = run->failed_starts;
    failed->unforgotten = numbers_sort_unique(run->known_to_pmix, arrlenu(run->known_to_pmix));
    if (failed->unforgotten)
        failed->forget_tag = endpoint_request_each(
            job->head->endpoint, PORT_PMIX, run->known_to_pmix, failed->unforgotten,
            (struct request){PB(forget, .job = job->id), NULL, on_forgotten, job});
}

static void requeue(struct job *job, struct job_event event)
{
    release_services(job);
    await_forgetting(job);
    stop_running(job);
    job->family->living_ranks = 0;
    job_renew_run(job);
    struct job *later = TAILQ_FIRST(&job->head->queue);
    while (later && later->run && later->run->failed_starts && later->id < job->id)
        later = TAILQ_NEXT(later, in_list);
    if (later)
        TAILQ_INSERT_BEFORE(later, job, in_list);
    else
        TAILQ_INSERT_TAIL(&job->head->queue, job, in_list);
}

static void count_down(struct job *job)
{
    struct family *family = job->family;
    if (--job->unfinished)
        return;
    if (!job->parent) {
        help_sum_up(family);
        stop_running(job);
    }
    bool awaits_files = !job->parent && family->owner && family->recorder.port;
    job_apply(job, (struct job_event){awaits_files ? EVENT_AWAIT_FILES : EVENT_FAMILY_GONE});
}

static void finish(struct job *job, struct job_event event)
{
    struct run *run = job->run;
    job_reply(job);
    job->ended_ms = clock_ms();
    for (uint32_t rank = 0; run->start_error && run->launch.job && rank < job->size; rank++)
        job->family->living_ranks -= !run->dead || !run->dead[rank];
    release_services(job);
    endpoint_multicast(job->head->endpoint, PORT_PMIX, run->known_to_pmix,
                       arrlenu(run->known_to_pmix), PB(forget, .job = job->id), NULL);
    if (!run->start_error)
        watchers_tell_exit(job);
    if (!run->start_error && run->spec->notify_parent)
        endpoint_send(
            job->head->endpoint, run->request->message.from,
            PB(child_ended, .parent = run->submit->parent, .job = job->id, .status = job->status),
            NULL);
    job_drop_run(job);
    for (struct job *above; job; job = above) {
        above = job->parent;
        count_down(job);
    }
}

static void tell_recorder(struct job *job, struct job_event event)
{
    watcher_tell_end(job->family->owner, job);
}

static void complete(struct job *job, struct job_event event)
{
    if (job->head->stop_check)
        loop_event_soon(job->head->stop_check);
    arrput(job->head->completed, job->id);
    loop_event_soon(job->head->jobs_completed);
    watchers_complete(job);
    job_retire(job);
}
