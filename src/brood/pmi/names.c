#include "pmi/names.h"

#include <string.h>

#include "pmi/client.h"

static void on_published(void *client, struct frame *reply)
{
    pmi_reply_result(client, "publish_result", !frame_is_error(reply, &(struct error){0}));
}

void pmi_publish(struct pmi_client *client, char *service, char *port)
{
    Proc publisher = pmi_proc(client);
    Name *name =
        PB(name, .key = service, .value = {strlen(port), (uint8_t *)port}, .publisher = &publisher);
    pmi_ask_head(client, PB(publish, .names = &name, .n_names = 1), on_published);
}

static void on_looked_up(void *context, struct frame *reply)
{
    struct pmi_client *client = context;
    if (reply->envelope->body_case != ENVELOPE__BODY_FOUND) {
        pmi_reply_result(client, "lookup_result", false);
        return;
    }
    const ProtobufCBinaryData *value = &reply->envelope->found->names[0]->value;
    char *port = xprintf("%.*s", (int)value->len, (const char *)value->data);
    if (client->response) /* Slurm's client reads `value`, and MPICH's `port` */
        PMI2_REPLY(client, "found", "TRUE", "value", port, "port", port);
    else
        pmi_reply(client, "cmd=lookup_result rc=0 info=ok port=%s", port);
    free(port);
}

void pmi_lookup(struct pmi_client *client, char *service)
{
    Proc asker = pmi_proc(client);
    pmi_ask_head(client, PB(lookup, .keys = &service, .n_keys = 1, .asker = &asker), on_looked_up);
}

static void on_unpublished(void *client, struct frame *reply)
{
    pmi_reply_result(client, "unpublish_result", !frame_is_error(reply, &(struct error){0}));
}

void pmi_unpublish(struct pmi_client *client, char *service)
{
    Proc publisher = pmi_proc(client);
    pmi_ask_head(client, PB(unpublish, .keys = &service, .n_keys = 1, .publisher = &publisher),
                 on_unpublished);
}
