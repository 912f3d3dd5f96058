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
    output->has_written = true;
    send_output(output->rank, output->channel, bytes, false);
}

/* Frees `text`. */
static void send_notice(struct rank *rank, char *text)
{
    send_output(rank, CHANNEL__NOTICE, notice_line(text), false);
    free(text);
}

void rank_notice(struct rank *rank, const char *text)
{
    send_notice(rank, xprintf("job %u, rank %u on %s: %s", rank->job->id, rank->number,
                              rank->job->node->self.host, text));
}

void local_job_notice(struct local_job *job, const char *format, ...)
{
    char *text = XPRINTF_REST(format);
    send_notice(job->ranks, xprintf("job %u on %s: %s", job->id, job->node->self.host, text));
    free(text);
}

void rank_output_pause(struct rank_output *output, bool paused)
{
    output->paused = paused;
    if (output->fd >= 0)
        loop_event_enable(output->readable, !paused);
}
