#include "pmi/ring.h"

#include "pmi/client.h"

static char *key_of(struct arena *arena, const char *side, uint32_t rank)
{
    return arena_printf(arena, "PMI_ring_%s_%u", side, rank);
}

void pmi_ring_put(struct pmi_client *client, const char *left, const char *right)
{
    struct arena arena = {0};
    kvs_put(&client->job->kvs, key_of(&arena, "left", pmi_proc(client).rank), left);
    kvs_put(&client->job->kvs, key_of(&arena, "right", pmi_proc(client).rank), right);
    client->in_ring = true;
    arena_clear(&arena);
}

void pmi_ring_reply(struct pmi_client *client)
{
    struct arena arena = {0};
    struct kvs *kvs = &client->job->kvs;
    uint32_t rank = pmi_proc(client).rank, size = client->job->launch->layout->size;
    const char *left = kvs_get(kvs, key_of(&arena, "right", (rank + size - 1) % size));
    const char *right = kvs_get(kvs, key_of(&arena, "left", (rank + 1) % size));
    if (left && right)
        PMI2_REPLY(client, "ring-count", arena_printf(&arena, "%u", rank), "ring-left", left,
                   "ring-right", right);
    else
        pmi_reply_result(client, NULL, false);
    arena_clear(&arena);
}
