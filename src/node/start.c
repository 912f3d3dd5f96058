/* Starts a job's ranks, some in each turn of the loop so that output and signals get through. */
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "model/layout.h"
#include "model/signals.h"
#include "node/env.h"
#include "node/job.h"
#include "node/node.h"
#include "pmi/server.h"
#include "process/child.h"
#include "topology/binder.h"
#include "tree/self.h"

enum {
    RANKS_PER_TURN = 32,
    /* The highest that every shell can name; scripts use the low ones for themselves. */
    PREFERRED_PMI_FD = 9,
};

static int pmi_fd = -1;

void node_reserve_descriptor(void)
{
    /* Holding it means that it is none of those that the user has passed on to the ranks. */
    pmi_fd = fcntl(null_fd(), F_DUPFD_CLOEXEC, PREFERRED_PMI_FD);
}

static int open_pmi(struct rank *rank)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    pmi_rank_connect(rank->job->pmi, rank_local(rank), ends[0]);
    return ends[1];
}

static bool wants_input(const struct rank *rank)
{
    const JobSpec *spec = rank->job->launch->spec;
    return spec->stdin_to == STDIN_TO__ALL ||
           (spec->stdin_to == STDIN_TO__ONE && spec->stdin_rank == rank->number);
}

static bool open_descriptors(struct rank *rank, struct child_plan *plan, struct error *error)
{
    child_plan_fd(plan, wants_input(rank) ? inlet_open(rank) : null_fd(), STDIN_FILENO);
    child_plan_fd(plan, outlet_open(&rank->outlets[0]), STDOUT_FILENO);
    child_plan_fd(plan, outlet_open(&rank->outlets[1]), STDERR_FILENO);
    child_plan_fd(plan, open_pmi(rank), pmi_fd);
    for (int i = 0; i < plan->fd_count; i++)
        if (plan->fds[i].from < 0)
            return FAIL(error, STATUS_RUNTIME, "cannot make its pipes: %m (see `ulimit -Hn`)");
    return true;
}

static bool start_process(struct rank *rank, struct arena *arena, struct error *error)
{
    struct local_job *job = rank->job;
    const Launch *launch = job->launch;
    env_prepare(job->env, rank, pmi_fd);
    struct child_plan plan = {
        .argv = layout_argv(arena, launch->spec, launch->layout, rank->number),
        .env = job->env->entries,
        .search = job->env->search,
        .cwd = job->env->folder,
        .umask = &job->context->umask,
        .open_files = job->context->open_files ? job->context->open_files : self.open_files,
        .job = &job->id,
        .death_signal = SIGKILL,
    };
    if (job->binding)
        plan.cpus = binding_mask(job->binding, rank_local(rank), &plan.cpus_size);
    pid_t pid =
        open_descriptors(rank, &plan, error) ? child_start(&plan, rank_exited, rank, error) : -1;
    for (int i = 0; i < plan.fd_count; i++)
        if (plan.fds[i].from != null_fd())
            fd_close(&plan.fds[i].from);
    if (pid < 0) {
        pmi_rank_exited(job->pmi, rank_local(rank));
        inlet_close(rank);
        return false;
    }
    rank->pid = pid;
    return true;
}

static bool start_rank(struct rank *rank, struct error *error)
{
    struct local_job *job = rank->job;
    const JobSpec *spec = job->launch->spec;
    struct arena arena = {0};
    if (spec->mapping->report_bindings)
        rank_notice(rank, "%s", binding_describe(&arena, job->binding, rank_local(rank)));
    if (spec->adopted_fd)
        pmi_rank_connect(job->pmi, rank_local(rank), spec->adopted_fd);
    bool started = spec->adopted_fd || start_process(rank, &arena, error);
    job->running += started;
    arena_clear(&arena);
    return started;
}

static void end_starting(struct local_job *job)
{
    for (; job->started < job->count; job->started++)
        job->ranks[job->started].exited = true;
    trigger_destroy(job->start_more);
    job->start_more = NULL;
    env_destroy(job->env);
    job->env = NULL;
    tell_head(PB(launched, .job = job->id));
    local_job_check_end(job);
}

static void report_unstarted(struct rank *rank, const struct error *error)
{
    rank->exited = true;
    rank->status = (uint32_t)error->status;
    rank_report(rank, CAUSE__NOT_STARTED, error->status, error->text);
}

static void start_some(struct local_job *job, uint32_t most)
{
    bool go_on = true;
    for (; most && go_on && job->started < job->count; most--) {
        struct rank *rank = &job->ranks[job->started++];
        struct error error;
        if (!start_rank(rank, &error)) {
            report_unstarted(rank, &error);
            go_on = job->context->keep_going;
        }
    }
    if (go_on && job->started < job->count)
        trigger_after(job->start_more, 0);
    else
        end_starting(job);
}

static void on_start_more(void *context)
{
    start_some(context, RANKS_PER_TURN);
}

void start_ranks(struct local_job *job)
{
    struct error error;
    job->start_more = trigger_timer(on_start_more, job);
    job->env = NEW(struct env);
    if (binding_create(job->launch->spec->mapping, job->count, &job->binding, &error)) {
        start_some(job, RANKS_PER_TURN);
    } else {
        report_unstarted(&job->ranks[0], &error);
        end_starting(job);
    }
}

void start_conclude(struct local_job *job, int signal)
{
    if (!job->start_more)
        return;
    if (!signal_ends_job(signal)) {
        start_some(job, job->count);
        return;
    }
    /* The job is no success, even if the ranks that did start have all exited with 0. */
    rank_report(&job->ranks[job->started], CAUSE__SIGNALLED, signal, "");
    end_starting(job);
}
