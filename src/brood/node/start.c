#include "node/start.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "base/work.h"
#include "model/debugging.h"
#include "model/large_job.h"
#include "model/layout.h"
#include "model/signals.h"
#include "node/ending.h"
#include "node/env.h"
#include "node/held_ranks.h"
#include "node/jobs.h"
#include "node/output_send.h"
#include "node/pmi_port.h"
#include "node/pmix_store.h"
#include "node/rank_output.h"
#include "node/rank_resources.h"
#include "node/rank_stdin.h"
#include "node/rank_terminal.h"
#include "node/reports.h"
#include "node/torch.h"
#include "pmi/server.h"
#include "process/child.h"
#include "process/orphans.h"
#include "topology/binder.h"
#include "topology/shape.h"

enum {
    STARTS_AT_ONCE = 4,
};

/* What is read from files before the first rank starts. It holds all that its thread uses, so that
 * a job can end while a file system stalls. */
struct preparation {
    struct local_job *job; /* NULL once that has given up */
    struct frame *frame;
    bool needs_topology, keeps_survey;
    const struct self *identity;
    int any_socket;
    struct survey *survey;
    struct error failure;
};

struct starter {
    struct preparation *preparation; /* NULL once it is done */
    struct env *env;
    struct child_plan plan; /* what all ranks have in common */
    const char *pmi_address;
    int *signals; /* those that the job has had */
    bool reuses_survey;
    bool awaits_master; /* of torch.h, and nothing else */
    bool given_up;
};

static int open_pmi(struct rank *rank)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    pmi_rank_connect(rank->job->pmi, rank_local(rank), rank, ends[0]);
    return ends[1];
}

static bool wants_input(const struct rank *rank)
{
    const JobSpec *spec = rank->job->launch->spec;
    return spec->stdin_to == STDIN_TO__ALL ||
           (spec->stdin_to == STDIN_TO__ONE && spec->stdin_rank == rank->number);
}

static void open_pipes(struct rank *rank, struct child_plan *plan)
{
    if (wants_input(rank))
        child_plan_give_fd(plan, rank_stdin_open(rank), STDIN_FILENO);
    else
        child_plan_fd(plan, null_fd(), STDIN_FILENO);
    child_plan_give_fd(plan, rank_output_open(&rank->outputs[0]), STDOUT_FILENO);
    child_plan_give_fd(plan, rank_output_open(&rank->outputs[1]), STDERR_FILENO);
}

static bool open_descriptors(struct rank *rank, struct child_plan *plan, struct error *error)
{
    bool terminal = rank->job->launch->spec->pty && wants_input(rank);
    (terminal ? rank_terminal_open : open_pipes)(rank, plan);
    if (!rank->job->pmi_port)
        child_plan_give_fd(plan, open_pmi(rank), rank->job->node->pmi_fd);
    for (int i = 0; i < plan->fd_count; i++) {
        if (plan->fds[i].from < 0) {
            error_set(error, STATUS_RUNTIME, "cannot make its %s: %m (see `ulimit -Hn`)",
                      terminal ? "terminal" : "pipes");
            child_plan_close_given(plan);
            return false;
        }
    }
    return true;
}

static bool starts_stopped(const struct rank *rank)
{
    return debugging_hold_of(rank->job->launch, rank->number) == HOLD_AT__ON_EXEC;
}

static void note_start(struct rank *rank, const struct error *failure)
{
    struct local_job *job = rank->job;
    rank->start_known = true;
    if (!failure) {
        rank->pid = child_pid(rank->child);
        FOR_EACH (signal, job->starter->signals)
            child_signal(rank->child, *signal);
        /* One of those may have stopped it, though the signal to end came later. */
        if (rank->told_to_end)
            child_signal(rank->child, SIGCONT);
        if (starts_stopped(rank))
            held_ranks_add(rank);
        return;
    }
    rank->start_failure = arena_copy(&job->arena, failure, sizeof *failure);
    rank->child = NULL;
    job->running--;
    job->starter->given_up |= !job->context->keep_going;
    rank_free_slot(rank);
    pmi_rank_exited(job->pmi, rank_local(rank));
    rank_stdin_close(rank);
    rank_terminal_close(rank);
}

static void advance(struct local_job *job);
static void start_over(struct local_job *job);

static void on_started(void *context, const struct error *failure)
{
    struct rank *rank = context;
    if (failure && failure->status == STATUS_OUTDATED) {
        start_over(rank->job);
        return;
    }
    note_start(rank, failure);
    advance(rank->job);
}

static struct child_plan plan_rank(struct rank *rank, struct arena *arena)
{
    struct local_job *job = rank->job;
    struct env *env = job->starter->env;
    struct child_plan plan = job->starter->plan;
    env_prepare(env, rank, job->node->pmi_fd);
    plan.argv = layout_argv(arena, job->launch->spec, job->launch->layout, rank->number);
    plan.env = job->pmi_port
                   ? pmi_port_environment(arena, env->entries, job->starter->pmi_address, rank)
                   : env->entries;
    plan.search = env->search;
    plan.starts_stopped = starts_stopped(rank);
    const char *usual = job->launch->spec->cwd;
    plan.cwd = rank->folder =
        text_equal(env->folder, usual) ? usual : arena_strdup(&job->arena, env->folder);
    if (job->binding)
        plan.cpus = binding_mask(job->binding, rank_local(rank), &plan.cpus_size);
    return plan;
}

static void start_rank(struct rank *rank)
{
    struct local_job *job = rank->job;
    struct arena arena = {0};
    struct error error;
    if (job->launch->spec->mapping->report_bindings)
        rank_notice(rank, rank_resources_describe(&arena, rank));
    rank_take_slot(rank);
    job->running++;
    struct child_plan plan = plan_rank(rank, &arena);
    /* Nobody waits to hear that a line of a batch has started, unless more ranks are to follow. */
    struct child_events events = {on_started, rank_exited,
                                  job->launch->is_batch_line && job->count == 1};
    if (open_descriptors(rank, &plan, &error))
        rank->child = child_spawn(&plan, events, rank);
    else
        note_start(rank, &error);
    arena_clear(&arena);
}

static void report_unstarted(struct rank *rank, const struct error *error)
{
    rank->exited = true;
    rank->status = (uint32_t)error->status;
    rank_report(rank, CAUSE__NOT_STARTED, error->status, error->text);
}

static void end_starting(struct local_job *job)
{
    for (; job->started < job->count; job->started++)
        job->ranks[job->started].exited = true;
    env_destroy(job->starter->env);
    arrfree(job->starter->signals);
    free(job->starter);
    job->starter = NULL;
    tell_head(job->node, PB(launched, .job = job->id));
    local_job_check_end(job);
}

/* Failures are reported in the order of the ranks, whichever is known first. */
static void advance(struct local_job *job)
{
    for (;;) {
        struct rank *oldest = &job->ranks[job->confirmed];
        if (job->confirmed < job->started && oldest->start_known) {
            job->confirmed++;
            if (oldest->start_failure)
                report_unstarted(oldest, oldest->start_failure);
        } else if (!job->starter->given_up &&
                   job->started < MIN(job->count, job->confirmed + STARTS_AT_ONCE)) {
            start_rank(&job->ranks[job->started++]);
        } else {
            break;
        }
    }
    if (job->confirmed == job->started)
        end_starting(job);
}

static void plan_job(struct child_plan *plan, const struct local_job *job)
{
    const Context *context = job->context;
    *plan = (struct child_plan){.umask = &context->umask,
                                .allows_tracing = true,
                                .is_measured = true,
                                .death_signal = SIGKILL};
    if (!context->n_limits)
        child_plan_limit(plan, RLIMIT_NOFILE, job->node->self.open_files);
    for (int resource = 0; resource < MIN((int)context->n_limits, RLIM_NLIMITS); resource++)
        child_plan_limit(plan, resource, context->limits[resource]);
    plan->nice = context->n_limits ? &context->nice : NULL;
    orphans_mark(plan, job->id);
    if (job->starter->reuses_survey) {
        plan->premises = job->starter->env->survey->premises.bytes;
        plan->premises_size = arrlenu(plan->premises);
    }
}

/* On a thread. */
static void read_files(void *context)
{
    struct preparation *preparation = context;
    const Launch *launch = preparation->frame->envelope->launch;
    pmix_store_make_files(launch, preparation->identity);
    preparation->survey =
        survey_take(launch->spec, preparation->any_socket, preparation->keeps_survey);
    if (preparation->needs_topology)
        rank_resources_read(launch, preparation->identity->daemon, &preparation->failure);
}

static void begin(struct local_job *job, struct error *error)
{
    struct starter *starter = job->starter;
    starter->awaits_master = !error->status && torch_awaits_master(job);
    if (starter->awaits_master)
        return;
    if (error->status || !torch_check(job, error) || !rank_resources_assign(job, error) ||
        (job->context->pmi_port && !(starter->pmi_address = pmi_port_open(job, error)))) {
        report_unstarted(&job->ranks[0], error);
        starter->given_up = true;
    }
    job->awaits_binding = false;
    plan_job(&starter->plan, job);
    advance(job);
}

static void on_prepared(void *context)
{
    struct preparation *preparation = context;
    struct local_job *job = preparation->job;
    if (job) {
        job->starter->preparation = NULL;
        job->starter->env->survey = preparation->survey;
        if (preparation->keeps_survey) {
            survey_release(job->node->survey);
            job->node->survey = survey_hold(preparation->survey);
        }
        begin(job, &preparation->failure);
    } else {
        survey_release(preparation->survey);
    }
    frame_release(preparation->frame);
    free(preparation);
}

static bool is_oversubscribed(const struct local_job *job)
{
    uint64_t ranks = job->count;
    FOR_EACH (other, job->node->jobs)
        ranks += (*other)->launch->spec->overlap ? 0 : (*other)->running;
    /* Simulated hosts share their cores, and cannot see one another's ranks. */
    if (job->node->self.dvm->simulated)
        ranks = MAX(ranks, MAX(job->launch->universe, job->launch->layout->size));
    const Shape *shape = shape_of_this_host();
    return ranks > (job->launch->spec->mapping->hwthreads_as_cpus ? shape->threads : shape->cores);
}

/* Asking the kernel follows a rank that has changed its folder, as Open MPI's spawn does. */
static const char *rank_folder(struct rank *rank, struct arena *arena)
{
    pid_t pid = rank->child ? child_pid(rank->child) : 0;
    char folder[PATH_MAX];
    ssize_t length = readlink(arena_printf(arena, "/proc/%d/cwd", pid), folder, sizeof folder);
    return length > 0 ? arena_strndup(arena, folder, (size_t)length) : rank->job->launch->spec->cwd;
}

static const struct pmi_events pmi_events = {rank_reached, rank_aborted, rank_notice, rank_folder};

static struct local_job *create_job(struct node *node, struct frame *frame)
{
    const Launch *launch = frame->envelope->launch;
    uint32_t host = (uint32_t)layout_find_daemon(launch->layout, node->self.daemon);
    struct local_job *job = NEW(struct local_job);
    job->node = node;
    job->id = launch->job;
    job->frame = frame_hold(frame);
    job->launch = launch;
    job->context = launch->spec->context;
    job->credit = (int64_t)launch->credit;
    job->count = layout_rank_count(launch->layout, host);
    const uint32_t *numbers = layout_ranks_on_host(&job->arena, launch->layout, host);
    job->ranks = ARENA_ARRAY(&job->arena, struct rank, job->count);
    for (uint32_t local = 0; local < job->count; local++) {
        struct rank *rank = &job->ranks[local];
        *rank = (struct rank){job, numbers[local],
                              .outputs = {{rank, CHANNEL__STDOUT, -1}, {rank, CHANNEL__STDERR, -1}},
                              .stdin_pipe = {-1}};
    }
    job->pmi = pmi_job_create(node->pmi, launch, host, numbers, &pmi_events);
    job->known_to_pmix = job_is_large(launch->layout); /* it has files to be removed */
    job->oversubscribed = is_oversubscribed(job);
    arrput(node->jobs, job);
    return job;
}

/* A job whose one rank here needs only a survey, and can be started a second time unnoticed. */
static bool may_reuse_survey(const struct local_job *job)
{
    const Launch *launch = job->launch;
    return job->count == 1 && !job->awaits_binding && !job_is_large(launch->layout) &&
           !(launch->parent && launch->parent->job) && launch->spec->stdin_to == STDIN_TO__NOBODY &&
           !job->context->pmi_port && !launch->spec->mapping->report_bindings;
}

static void prepare(struct local_job *job)
{
    struct preparation *preparation = job->starter->preparation = NEW(struct preparation);
    *preparation = (struct preparation){job,
                                        frame_hold(job->frame),
                                        job->awaits_binding,
                                        may_reuse_survey(job),
                                        &job->node->self,
                                        job->node->pmix_socket};
    work_start(read_files, on_prepared, preparation);
}

void local_job_start(struct node *node, struct frame *frame)
{
    struct local_job *job = create_job(node, frame);
    struct starter *starter = job->starter = NEW(struct starter);
    starter->env = NEW(struct env);
    job->awaits_binding = rank_resources_need_reading(job);
    starter->reuses_survey =
        node->survey && may_reuse_survey(job) && survey_fits(node->survey, job->launch->spec);
    if (starter->reuses_survey) {
        starter->env->survey = survey_hold(node->survey);
        begin(job, &(struct error){0});
    } else {
        prepare(job);
    }
}

void local_job_take_master(struct local_job *job, struct frame *frame)
{
    torch_take_master(job, frame);
    if (job->starter && job->starter->awaits_master)
        begin(job, &(struct error){0});
}

static void signal_while_starting(struct local_job *job, int signal)
{
    struct starter *starter = job->starter;
    if (starter && !signal_ends_job(signal))
        arrput(starter->signals, signal);
    if (!starter || !signal_ends_job(signal) || starter->given_up || job->started == job->count)
        return;
    /* The job is no success, even if the ranks that did start have all exited with 0. */
    rank_report(&job->ranks[job->started], CAUSE__SIGNALLED, signal, "");
    starter->given_up = true;
    if (starter->preparation)
        starter->preparation->job = NULL;
    if (starter->preparation || starter->awaits_master) {
        job->awaits_binding = false;
        end_starting(job);
    }
}

/* The job's one rank has found that the survey is out of date, and has run nothing. */
static void start_over(struct local_job *job)
{
    struct starter *starter = job->starter;
    job->ranks->child = NULL;
    job->started = job->running = 0;
    rank_free_slot(job->ranks);
    rank_output_discard(job->ranks);
    env_destroy(starter->env);
    starter->env = NEW(struct env);
    starter->reuses_survey = false;
    prepare(job);
    if (job->ending_signal)
        signal_while_starting(job, job->ending_signal);
}

void local_job_signal(struct local_job *job, int signal)
{
    bool ending = signal_ends_job(signal);
    signal_while_starting(job, signal);
    if (ending && job->ending_signal != SIGKILL)
        job->ending_signal = signal;
    for (struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        if (!rank->child || !(ending || rank->start_known))
            continue;
        rank->told_to_end |= ending;
        child_signal(rank->child, ending && rank->aborted ? SIGKILL : signal);
        if (ending)
            child_signal(rank->child, SIGCONT);
    }
    local_job_check_end(job);
}
