#include "pmi/barrier.h"

#include "pmi/client.h"
#include "pmi/ring.h"

static void release(struct pmi_client *client, bool failed)
{
    if (!client->response)
        pmi_reply(client, "cmd=barrier_out rc=%d", failed);
    else if (client->in_ring && !failed)
        pmi_ring_reply(client);
    else
        pmi_reply_result(client, NULL, !failed);
}

static void leave_barrier(struct pmi_job *job, bool failed)
{
    for (struct pmi_client *client = job->clients; client < job->clients + job->count; client++) {
        if (client->in_barrier)
            release(client, failed);
        client->in_barrier = client->in_ring = false;
    }
    job->in_barrier = 0;
    job->barrier_sent = false;
}

static Fence *describe_barrier(const struct pmi_job *job, struct arena *arena)
{
    Fence *fence = PB_IN(arena, fence, .key = job->name, .kind = FENCE_KIND__PMI_BARRIER);
    Proc *everybody = PB_IN(arena, proc, .job = job->launch->job, .rank = EVERY_RANK);
    PB_APPEND(arena, fence, members, everybody);
    return fence;
}

static void check_barrier(struct pmi_job *job)
{
    if (!job->in_barrier || job->in_barrier + job->exited < job->count || job->barrier_sent)
        return;
    struct blob *data = kvs_take_new(&job->kvs);
    if (job->launch->layout->n_hosts == 1) {
        leave_barrier(job, false);
    } else {
        struct arena arena = {0};
        Fence *fence = describe_barrier(job, &arena);
        struct endpoint *endpoint = job->server->endpoint;
        job->barrier_sent = true;
        fence->too_large = !endpoint_send(endpoint, HEAD, fence, data);
        if (fence->too_large)
            endpoint_send(endpoint, HEAD, fence, NULL);
        arena_clear(&arena);
    }
    blob_release(data);
}

void pmi_enter_barrier(struct pmi_client *client)
{
    client->job->in_barrier += !client->in_barrier;
    client->in_barrier = true;
    check_barrier(client->job);
}

Waiting *pmi_barrier_waiting(const struct pmi_job *job, struct arena *arena)
{
    if (!job->in_barrier)
        return NULL;
    Waiting *waiting = PB_NEW(arena, waiting);
    waiting->fence = describe_barrier(job, arena);
    for (uint32_t local = 0; local < job->count; local++) {
        if (!job->clients[local].in_barrier)
            continue;
        Proc *proc = PB_IN(arena, proc, .job = job->launch->job, .rank = job->ranks[local]);
        PB_APPEND(arena, waiting, arrived, proc);
    }
    return waiting;
}

void pmi_drop_from_barriers(struct pmi_client *client)
{
    struct pmi_job *job = client->job;
    job->in_barrier -= client->in_barrier;
    client->in_barrier = false;
    job->exited++;
    check_barrier(job);
}

void pmi_take_fence_done(struct pmi_job *job, const struct frame *frame)
{
    kvs_merge(&job->kvs, frame->message.payload);
    leave_barrier(job, frame->envelope->fence_done->failed);
}
