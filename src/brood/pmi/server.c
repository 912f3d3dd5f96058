#include "pmi/server.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/containers.h"
#include "base/files.h"
#include "model/layout.h"
#include "model/namespace.h"
#include "pmi/barrier.h"
#include "pmi/client.h"
#include "pmi/commands.h"
#include "pmi/commands2.h"
#include "pmi/segments.h"
#include "pmi/spawn.h"
#include "pmi/version2.h"

enum {
    /* MPICH 4 reads a line into 1024 bytes. Without the key, ranks swap their host names. */
    LONGEST_MAPPING = 960
};

static void close_client(struct pmi_client *client)
{
    loop_event_destroy(client->readable);
    client->readable = NULL;
    fd_close(&client->fd);
    arrfree(client->input);
    pmi_forget_spawn(client);
    pmi2_expect_reply(client, NULL);
    free(client->awaited_attribute);
    client->awaited_attribute = NULL;
    endpoint_cancel(client->job->server->endpoint, client->request);
}

static void begin_use(struct pmi_job *job)
{
    if (job->used)
        return;
    job->used = true;
    hmput(job->server->jobs, job->launch->job, job);
    job->name = namespace_format(&job->arena, job->server->unique, job->launch->job);
    segments_expect(job);
    const char *mapping = layout_pmi_mapping(&job->arena, job->launch->layout, LONGEST_MAPPING);
    if (mapping)
        kvs_set(&job->kvs, "PMI_process_mapping", mapping);
    const JobSpec *spec = job->launch->spec;
    for (size_t i = 0; i < spec->n_preput; i++)
        kvs_set(&job->kvs, spec->preput[i]->key, spec->preput[i]->value);
}

/* Returns the length of the request, or 0 if it is not whole yet. */
static size_t serve_request(struct pmi_client *client, const char *bytes, size_t available)
{
    struct arena arena = {0};
    struct pmi_request request;
    bool is_second = available && pmi2_begins_with(*bytes);
    size_t length =
        (is_second ? pmi2_request_parse : pmi_request_parse)(&arena, bytes, available, &request);
    if (length) {
        begin_use(client->job);
        (is_second ? pmi2_serve : pmi_serve)(client, &request);
    }
    arena_clear(&arena);
    return length;
}

static void serve_input(struct pmi_client *client)
{
    size_t done = 0, length;
    while ((length = serve_request(client, client->input + done, arrlenu(client->input) - done)))
        done += length;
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
        close_client(client);
    }
}

void pmi_rank_connect(struct pmi_job *job, uint32_t local, struct rank *rank, int fd)
{
    struct pmi_client *client = &job->clients[local];
    close_client(client);
    client->rank = rank;
    client->fd = fd;
    client->readable = loop_watch_fd(fd, EV_READ, read_input, client);
    loop_event_enable(client->readable, true);
}

void pmi_rank_exited(struct pmi_job *job, uint32_t local)
{
    struct pmi_client *client = &job->clients[local];
    if (client->fd >= 0)
        read_input(client);
    close_client(client);
    client->has_exited = true;
    pmi2_check_waits(job);
    if (client->initialised)
        pmi_drop_from_barriers(client);
}

void pmi_rank_died(struct pmi_job *job, uint32_t rank)
{
    arrput(job->dead, rank);
}

struct pmi_job *pmi_job_create(struct pmi_server *server, const Launch *launch, uint32_t host,
                               const uint32_t *ranks, const struct pmi_events *events)
{
    struct pmi_job *job = NEW(struct pmi_job);
    *job = (struct pmi_job){.server = server,
                            .launch = launch,
                            .host = host,
                            .ranks = ranks,
                            .count = layout_rank_count(launch->layout, host),
                            .events = events};
    job->clients = ARENA_ARRAY(&job->arena, struct pmi_client, job->count);
    for (uint32_t local = 0; local < job->count; local++)
        job->clients[local] = (struct pmi_client){.job = job, .fd = -1};
    return job;
}

void pmi_job_destroy(struct pmi_job *job)
{
    for (uint32_t local = 0; local < job->count; local++)
        close_client(&job->clients[local]);
    if (job->used) {
        segments_remove(job);
        (void)hmdel(job->server->jobs, job->launch->job);
    }
    kvs_clear(&job->kvs);
    kvs_clear(&job->node_attributes);
    arrfree(job->dead);
    arena_clear(&job->arena);
    free(job);
}

static void on_frame(void *context, struct frame *frame)
{
    struct pmi_server *server = context;
    if (frame->envelope->body_case != ENVELOPE__BODY_FENCE_DONE)
        return;
    uint32_t id = namespace_job(server->unique, frame->envelope->fence_done->key);
    if (hmget(server->jobs, id))
        pmi_take_fence_done(hmget(server->jobs, id), frame);
}

struct pmi_server *pmi_server_create(const struct self *identity, struct transport transport)
{
    struct pmi_server *server = NEW(struct pmi_server);
    server->endpoint =
        endpoint_create((struct address){identity->daemon, PORT_PMI}, transport, on_frame, server);
    server->unique = identity->dvm->unique;
    return server;
}

void pmi_server_destroy(struct pmi_server *server)
{
    endpoint_destroy(server->endpoint);
    hmfree(server->jobs);
    free(server->topology_path);
    free(server);
}

struct endpoint *pmi_server_endpoint(const struct pmi_server *server)
{
    return server->endpoint;
}
