#include "node/reports.h"

#include <signal.h>

#include "node/jobs.h"
#include "node/rank_output.h"
#include "process/child.h"

void rank_report(struct rank *rank, Cause cause, int code, const char *text)
{
    struct local_job *job = rank->job;
    bool severe = rank->stage == STAGE__IN_PMI || rank->stage == STAGE__IN_PMIX;
    bool *told = rank->aborted ? &job->told_abort
                 : severe      ? &job->told_severe_failure
                               : &job->told_failure;
    bool each_counts = job->context->survives_deaths && !job->ending_signal;
    if (*told && cause != CAUSE__RUNTIME && !each_counts)
        return;
    *told = job->told_failure = true;
    rank_output_drain(rank);
    tell_head(rank->job->node, PB(rank_failed, .job = job->id, .rank = rank->number, .cause = cause,
                                  .code = code, .stage = rank->stage, .text = (char *)text));
}

void rank_reached(struct rank *rank, Stage stage)
{
    rank->stage = stage;
    if (!rank->job->told_called_init)
        tell_head(rank->job->node, PB(milestone, .job = rank->job->id, .called_init = true));
    rank->job->told_called_init = true;
}

void rank_aborted(struct rank *rank, int code, const char *text)
{
    /* MPICH's MPI_Abort would return into the program. But if the rank died at once, its peers'
     * failures might reach the head first. So it is stopped until the job ends. */
    rank->aborted = true;
    if (rank->child)
        child_signal(rank->child, rank->job->ending_signal ? SIGKILL : SIGSTOP);
    rank_report(rank, CAUSE__ABORTED, code, text);
}
