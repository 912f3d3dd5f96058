#include "node/output_send.h"

void use_credit(struct local_job *job, uint64_t cost)
{
    job->credit -= (int64_t)cost;
    job->unreported += cost;
}

void send_output(struct rank *rank, Channel channel, struct blob *bytes, bool last)
{
    use_credit(rank->job, output_cost(0));
    endpoint_send(rank->job->node->endpoint, HEAD,
                  PB(output, .job = rank->job->id, .rank = rank->number, .channel = channel,
                     .last = last, .time_us = clock_wall_us(), .cost = rank->job->unreported),
                  bytes);
    rank->job->unreported = 0;
    blob_release(bytes);
}

void send_bytes(struct rank_output *output, struct blob *bytes)
{
    if (!bytes)
        return;
    output->spoke = true;
    send_output(output->rank, output->channel, bytes, false);
}

/* Takes both texts. */
static void send_notice(struct rank *rank, char *who, char *what)
{
    char *text = xprintf("%s on %s: %s", who, rank->job->node->self.host, what);
    send_output(rank, CHANNEL__NOTICE, notice_line(text), false);
    free(text);
    free(what);
    free(who);
}

void rank_notice(struct rank *rank, const char *format, ...)
{
    send_notice(rank, xprintf("job %u, rank %u", rank->job->id, rank->number),
                XPRINTF_REST(format));
}

void local_job_notice(struct local_job *job, const char *format, ...)
{
    send_notice(job->ranks, xprintf("job %u", job->id), XPRINTF_REST(format));
}

void rank_output_pause(struct rank_output *output, bool paused)
{
    output->paused = paused;
    if (output->fd >= 0)
        loop_event_enable(output->readable, !paused);
}
