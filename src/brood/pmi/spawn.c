#include "pmi/spawn.h"

#include "base/work.h"
#include "pmi/client.h"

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

static void submit(void *context)
{
    struct pmi_spawn *spawn = context;
    struct pmi_client *client = spawn->client;
    if (client && spawn->error.status) {
        error_prefix(&spawn->error, "cannot spawn");
        client->job->events->notice(client->rank, spawn->error.text);
        pmi_reply(client, "cmd=spawn_result rc=1");
    } else if (client) {
        Proc parent = pmi_proc(client);
        pmi_ask_head(client, PB(submit, .spec = spawn->spec, .parent = &parent), "spawn_result");
    }
    destroy(spawn);
}

void pmi_take_spawn_block(struct pmi_client *client, const struct pmi_request *block)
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
    spawn->on_thread = pmi_spawn_is_last(block);
    if (spawn->on_thread)
        work_start(read_blocks, submit, spawn);
}
