#include "pmi/spawn.h"

#include "base/text.h"
#include "base/work.h"
#include "model/namespace.h"
#include "pmi/client.h"
#include "pmi/version2.h"

enum {
    LONGEST_CODES = 900
};

struct pmi_spawn {
    struct pmi_client *client; /* NULL once it has gone */
    bool on_thread;
    struct arena arena;
    struct pmi_request *blocks;
    JobSpec *spec;
    struct error error;
};

static struct pmi_spawn *begin(struct pmi_client *client)
{
    struct pmi_spawn *spawn = NEW(struct pmi_spawn);
    JobSpec *spec = spawn->spec = PB_NEW(&spawn->arena, job_spec);
    spawn->client = client;
    spec->mapping = PB_NEW(&spawn->arena, mapping);
    spec->cwd =
        arena_strdup(&spawn->arena, client->job->events->folder(client->rank, &spawn->arena));
    spec->parent_waits = spec->pmi_spawned = true;
    return spawn;
}

static void destroy(struct pmi_spawn *spawn)
{
    if (spawn->client)
        spawn->client->spawn = NULL;
    arrfree(spawn->blocks);
    arena_clear(&spawn->arena);
    free(spawn);
}

void pmi_forget_spawn(struct pmi_client *client)
{
    if (client->spawn && client->spawn->on_thread)
        client->spawn->client = NULL;
    else if (client->spawn)
        destroy(client->spawn);
    client->spawn = NULL;
}

static void read_blocks(void *context)
{
    struct pmi_spawn *spawn = context;
    FOR_EACH (block, spawn->blocks)
        if (!pmi_spawn_add(&spawn->arena, spawn->spec, spawn->spec->cwd, block, &spawn->error))
            break;
}

/* A 1 for each rank that `soft` has left out. NULL if there is none, or if they would not fit into
 * the client's line: it then takes all for started, and the size of the new group tells the truth.
 */
static char *error_codes(struct arena *arena, const Reply *reply)
{
    char *codes = NULL;
    for (size_t i = 0; i < reply->n_soft; i++)
        for (uint32_t rank = 0; rank < reply->soft[i]->asked && arrlen(codes) <= LONGEST_CODES;
             rank++)
            text_append(&codes, "%s%d", codes ? "," : "", rank >= reply->soft[i]->started);
    if (arrlen(codes) > LONGEST_CODES)
        arrfree(codes);
    return codes ? text_keep(arena, codes) : NULL;
}

/* With error codes in place of rc=1, a failed spawn crashes the parent. */
static void on_submitted(void *context, struct frame *frame)
{
    struct pmi_client *client = context;
    struct arena arena = {0};
    const Reply *reply = frame->envelope->reply;
    const char *codes = error_codes(&arena, reply);
    if (client->response && !reply->status)
        PMI2_REPLY(client, "jobid",
                   namespace_format(&arena, client->job->server->unique, reply->job), "errcodes",
                   codes);
    else if (codes)
        pmi_reply(client, "cmd=spawn_result rc=0 errcodes=%s", codes);
    else
        pmi_reply_result(client, "spawn_result", !reply->status);
    arena_clear(&arena);
}

static void submit(void *context)
{
    struct pmi_spawn *spawn = context;
    struct pmi_client *client = spawn->client;
    if (client && spawn->error.status) {
        error_prefix(&spawn->error, "cannot spawn");
        client->job->events->notice(client->rank, spawn->error.text);
        pmi_reply_result(client, "spawn_result", false);
    } else if (client) {
        Proc parent = pmi_proc(client);
        pmi_ask_head(client, PB(submit, .spec = spawn->spec, .parent = &parent), on_submitted);
    }
    destroy(spawn);
}

static void add_block(struct pmi_client *client, const struct pmi_request *block, bool is_last)
{
    if (client->spawn && client->spawn->on_thread)
        pmi_forget_spawn(client);
    if (!client->spawn)
        client->spawn = begin(client);
    struct pmi_spawn *spawn = client->spawn;
    struct pmi_request copy = {"spawn", ARENA_ARRAY(&spawn->arena, Pair *, block->n_fields),
                               block->n_fields};
    for (size_t i = 0; i < block->n_fields; i++)
        copy.fields[i] = PB_COPY(&spawn->arena, block->fields[i]);
    arrput(spawn->blocks, copy);
    spawn->on_thread = is_last;
    if (spawn->on_thread)
        work_start(read_blocks, submit, spawn);
}

void pmi_take_spawn_block(struct pmi_client *client, const struct pmi_request *block)
{
    add_block(client, block, pmi_spawn_is_last(block));
}

void pmi_take_whole_spawn(struct pmi_client *client, const struct pmi_request *request)
{
    struct arena arena = {0};
    struct pmi_request *blocks = pmi2_spawn_blocks(&arena, request);
    FOR_EACH (block, blocks)
        add_block(client, block, block == &arrlast(blocks));
    arrfree(blocks);
    arena_clear(&arena);
}
