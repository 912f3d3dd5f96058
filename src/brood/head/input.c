#include "head/input.h"

#include "model/layout.h"

struct delivery {
    struct head *head;
    struct frame *request;
    size_t awaited;
    Reply reply;
    LIST_ENTRY(delivery) peers;
};

static void finish(struct delivery *delivery)
{
    LIST_REMOVE(delivery, peers);
    reply_with(delivery->head->endpoint, delivery->request, &delivery->reply);
    frame_release(delivery->request);
    free(delivery);
}

static void on_reply(void *context, struct frame *frame)
{
    struct delivery *delivery = context;
    const Reply *reply = frame->envelope->reply;
    delivery->reply.status = reply->status ? delivery->reply.status : 0;
    delivery->reply.bytes_read = reply->bytes_read;
    if (!--delivery->awaited)
        finish(delivery);
}

/* A growing array. */
static uint32_t *daemons_for(const struct job *job, const Input *input)
{
    const JobSpec *spec = job->run->spec;
    if (!input->one_rank && spec->stdin_to == STDIN_TO__ALL)
        return job_daemons(job);
    uint32_t rank = input->one_rank ? input->rank : spec->stdin_rank, *daemons = NULL;
    if (rank < job->size)
        arrput(daemons, layout_daemon_of(job->run->launch.layout, rank));
    return daemons;
}

void input_take(struct head *head, struct frame *request)
{
    const Input *input = request->envelope->input;
    const struct job *job = job_find(head, input->job);
    uint32_t *daemons = job_has_ranks(job) ? daemons_for(job, input) : NULL;
    struct delivery *delivery = NEW(struct delivery);
    *delivery = (struct delivery){
        head, frame_hold(request), arrlenu(daemons),
        *PB(reply, .status = STATUS_FAILURE, .text = "no rank reads standard input")};
    LIST_INSERT_HEAD(&head->deliveries, delivery, peers);
    if (daemons)
        endpoint_request_each(
            head->endpoint, PORT_NODE, daemons, arrlenu(daemons),
            (struct request){input, request->message.payload, on_reply, delivery});
    else
        finish(delivery);
    arrfree(daemons);
}

void input_destroy(struct head *head)
{
    for (struct delivery *delivery = LIST_FIRST(&head->deliveries), *next; delivery;
         delivery = next) {
        next = LIST_NEXT(delivery, peers);
        finish(delivery);
    }
}
