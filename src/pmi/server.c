/* The PMI server's sockets, barriers and state for each job. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/containers.h"
#include "base/files.h"
#include "model/layout.h"
#include "model/namespace.h"
#include "pmi/state.h"
#include "pmi/topology_file.h"
#include "process/scratch.h"
#include "tree/router.h"
#include "tree/self.h"

enum {
    /* MPICH 4 reads a line into 1024 bytes. Without the key, ranks swap their host names. */
    LONGEST_MAPPING = 960
};

/* Only the jobs that have spoken PMI. */
static struct {
    uint32_t key;
    struct pmi_job *value;
} * jobs;

uint32_t pmi_local(const struct pmi_client *client)
{
    return (uint32_t)(client - client->job->clients);
}

static void hang_up(struct pmi_client *client)
{
    trigger_destroy(client->readable);
    client->readable = NULL;
    fd_close(&client->fd);
    arrfree(client->input);
    pmi_forget_spawn(client);
}

void pmi_reply(struct pmi_client *client, const char *format, ...)
{
    char *line = XPRINTF_REST(format);
    size_t length = strlen(line) + 1;
    line[length - 1] = '\n';
    /* A rank reads each answer before it asks again, so one that lets its socket fill is broken. */
    if (client->fd >= 0 && send(client->fd, line, length, MSG_DONTWAIT) != (ssize_t)length)
        shutdown(client->fd, SHUT_WR);
    free(line);
}

static void leave_barrier(struct pmi_job *job, bool failed)
{
    for (struct pmi_client *client = job->clients; client < job->clients + job->count; client++) {
        if (client->in_barrier)
            pmi_reply(client, "cmd=barrier_out rc=%d", failed);
        client->in_barrier = false;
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
    if (!job->in_barrier || job->in_barrier + job->excused < job->count || job->barrier_sent)
        return;
    struct blob *share = kvs_take_share(&job->kvs);
    if (job->launch->layout->n_hosts == 1) {
        leave_barrier(job, false);
    } else {
        struct arena arena = {0};
        Fence *fence = describe_barrier(job, &arena);
        fence->too_large = blob_length(share) > MAX_BULK_SIZE;
        job->barrier_sent = true;
        router_send(&(struct letter){my_port(PORT_PMI), HEAD, .body = fence,
                                     .bulk = fence->too_large ? NULL : share});
        arena_clear(&arena);
    }
    blob_release(share);
}

void pmi_enter_barrier(struct pmi_client *client)
{
    client->job->in_barrier += !client->in_barrier;
    client->in_barrier = true;
    check_barrier(client->job);
}

Waiting *pmi_job_waiting(const struct pmi_job *job, struct arena *arena)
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

static void on_topology_ready(void)
{
    for (ptrdiff_t i = 0; i < hmlen(jobs); i++) {
        const struct pmi_job *job = jobs[i].value;
        for (uint32_t local = 0; local < job->count; local++)
            if (job->clients[local].awaits_topology)
                pmi_send_topology(&job->clients[local]);
    }
}

void pmi_send_topology(struct pmi_client *client)
{
    client->awaits_topology = topology_file_make(on_topology_ready);
    if (!client->awaits_topology)
        pmi_reply_value(client, topology_file_path());
}

static void on_frame(struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    bool barrier = envelope->body_case == ENVELOPE__BODY_FENCE_DONE;
    uint32_t id = barrier ? namespace_job(self.dvm->unique, envelope->fence_done->key)
                          : (uint32_t)(frame->letter.tag >> 32);
    uint32_t local = (uint32_t)frame->letter.tag;
    struct pmi_job *job = hmget(jobs, id);
    if (job && barrier) {
        kvs_merge(&job->kvs, frame->letter.bulk);
        leave_barrier(job, envelope->fence_done->failed);
    } else if (job && local < job->count) {
        pmi_take_answer(&job->clients[local], frame);
    }
}

/* MPICH 5 names its shared memory after the FNV-1a hash of the key space, and leaves it behind
 * when it is killed. */
static void for_each_segment(struct pmi_job *job, void (*visit)(const char *name))
{
    uint32_t hash = 2166136261U;
    for (const char *letter = job->name; *letter; letter++)
        hash = (hash ^ (unsigned char)*letter) * 16777619U;
    visit(arena_printf(&job->arena, "mpich_shm_%x_%u", hash, job->host));
    visit(arena_printf(&job->arena, "mpich_vci_%x_%u", hash, job->host));
}

void pmi_job_begin_use(struct pmi_job *job)
{
    if (job->used)
        return;
    job->used = true;
    port_open(PORT_PMI, on_frame);
    hmput(jobs, job->launch->job, job);
    job->name = namespace_format(&job->arena, self.dvm->unique, job->launch->job);
    for_each_segment(job, scratch_expect_segment);
    const char *mapping = layout_pmi_mapping(&job->arena, job->launch->layout, LONGEST_MAPPING);
    if (mapping)
        kvs_set(&job->kvs, "PMI_process_mapping", mapping);
    const JobSpec *spec = job->launch->spec;
    for (size_t i = 0; i < spec->n_preput; i++)
        kvs_set(&job->kvs, spec->preput[i]->key, spec->preput[i]->value);
}

static void serve_input(struct pmi_client *client)
{
    struct arena arena = {0};
    struct pmi_request request;
    size_t done = 0;
    for (size_t length; (length = pmi_request_parse(&arena, client->input + done,
                                                    arrlenu(client->input) - done, &request));) {
        pmi_serve(client, &request);
        done += length;
    }
    arena_clear(&arena);
    if (done == arrlenu(client->input))
        arrfree(client->input);
    else
        arrdeln(client->input, 0, done);
}

static void read_input(void *context)
{
    struct pmi_client *client = context;
    char bytes[1 << 16];
    ssize_t count = recv(client->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (count > 0 && arrlen(client->input) < MAX_PMI_REQUEST) {
        bytes_append(&client->input, bytes, (size_t)count);
        serve_input(client);
    } else if (count >= 0 || errno != EAGAIN) {
        hang_up(client);
    }
}

void pmi_rank_connect(struct pmi_job *job, uint32_t local, int fd)
{
    struct pmi_client *client = &job->clients[local];
    hang_up(client);
    client->fd = fd;
    client->readable = trigger_on_fd(fd, EV_READ, read_input, client);
    trigger_enable(client->readable, true);
}

void pmi_rank_exited(struct pmi_job *job, uint32_t local)
{
    struct pmi_client *client = &job->clients[local];
    if (client->fd >= 0)
        read_input(client);
    hang_up(client);
    if (!client->initialised)
        return;
    /* An exit after init may be a clean one whose finalize was never sent. */
    job->in_barrier -= client->in_barrier;
    client->in_barrier = false;
    job->excused++;
    check_barrier(job);
}

struct pmi_job *pmi_job_create(const Launch *launch, uint32_t host, const uint32_t *ranks,
                               const struct pmi_events *events, void *context)
{
    struct pmi_job *job = NEW(struct pmi_job);
    *job = (struct pmi_job){.launch = launch,
                            .host = host,
                            .ranks = ranks,
                            .count = launch->layout->hosts[host]->ranks,
                            .events = events,
                            .context = context};
    job->clients = ARENA_ARRAY(&job->arena, struct pmi_client, job->count);
    for (uint32_t local = 0; local < job->count; local++)
        job->clients[local] = (struct pmi_client){.job = job, .fd = -1};
    return job;
}

void pmi_job_destroy(struct pmi_job *job)
{
    for (uint32_t local = 0; local < job->count; local++)
        hang_up(&job->clients[local]);
    if (job->used) {
        for_each_segment(job, scratch_remove_segment);
        (void)hmdel(jobs, job->launch->job);
    }
    kvs_clear(&job->kvs);
    arena_clear(&job->arena);
    free(job);
}
