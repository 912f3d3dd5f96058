#include "head/input.h"

#include "model/layout.h"
#include "tree/router.h"

static struct delivery {
    uint64_t key; /* the tag */
    struct frame *request;
    size_t awaited;
    bool read;
    uint32_t bytes_read;
} * deliveries;

static void finish(struct delivery delivery)
{
    (void)hmdel(deliveries, delivery.key);
    answer(delivery.request,
           PB(reply, .status = delivery.read ? 0 : STATUS_FAILURE,
              .text = "no rank reads standard input", .bytes_read = delivery.bytes_read));
    frame_release(delivery.request);
}

static size_t send_on(const struct job *job, uint64_t tag, const struct frame *request)
{
    const Input *input = request->envelope->input;
    const JobSpec *spec = job->run->spec;
    const Layout *layout = job->run->launch.layout;
    if (!input->one_rank && spec->stdin_to == STDIN_TO__ALL)
        return job_tell_nodes(job, tag, input, request->letter.bulk);
    uint32_t rank = input->one_rank ? input->rank : spec->stdin_rank;
    if (rank >= layout->size)
        return 0;
    struct address node = {layout_daemon_of(layout, rank), PORT_NODE};
    router_send(&(struct letter){HEAD, node, tag, input, request->letter.bulk});
    return 1;
}

void input_take(struct frame *request)
{
    static uint64_t last_tag;
    const struct job *job = job_find(request->envelope->input->job);
    struct delivery delivery = {++last_tag, frame_hold(request)};
    if (job && job->run && job->state != JOB_STATE__QUEUED)
        delivery.awaited = send_on(job, delivery.key, request);
    hmputs(deliveries, delivery);
    if (!delivery.awaited)
        finish(delivery);
}

void input_take_reply(const struct frame *reply)
{
    struct delivery *delivery = hmgetp_null(deliveries, reply->letter.tag);
    if (!delivery)
        return;
    delivery->read |= !reply->envelope->reply->status;
    delivery->bytes_read = reply->envelope->reply->bytes_read;
    if (!--delivery->awaited)
        finish(*delivery);
}

void input_drop_job(const struct job *job)
{
    for (ptrdiff_t i = hmlen(deliveries) - 1; i >= 0; i--)
        if (deliveries[i].request->envelope->input->job == job->id)
            finish(deliveries[i]);
}
