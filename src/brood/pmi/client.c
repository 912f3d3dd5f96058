#include "pmi/client.h"

#include <string.h>
#include <sys/socket.h>

Proc pmi_proc(const struct pmi_client *client)
{
    return *PB(proc, .job = client->job->launch->job,
               .rank = client->job->ranks[client - client->job->clients]);
}

void pmi_reply(struct pmi_client *client, const char *format, ...)
{
    char *line = XPRINTF_REST(format);
    size_t length = strlen(line) + 1;
    line[length - 1] = '\n';
    /* A rank reads each reply before it asks again, so one that lets its socket fill is broken. */
    if (client->fd >= 0 && send(client->fd, line, length, MSG_DONTWAIT) != (ssize_t)length)
        shutdown(client->fd, SHUT_WR);
    free(line);
}

void pmi_reply_value(struct pmi_client *client, const char *value)
{
    if (value)
        pmi_reply(client, "cmd=get_result rc=0 value=%s", value);
    else
        pmi_reply(client, "cmd=get_result rc=1 msg=not_found");
}

static void on_reply(void *context, struct frame *frame)
{
    struct pmi_client *client = context;
    const Envelope *envelope = frame->envelope;
    struct error error;
    if (frame_is_error(frame, &error)) {
        /* With error codes in place of rc=1, a failed spawn crashes the parent. */
        pmi_reply(client, "cmd=%s rc=1 msg=failed", client->awaited);
    } else if (envelope->body_case == ENVELOPE__BODY_FOUND) {
        const ProtobufCBinaryData *port = &envelope->found->names[0]->value;
        pmi_reply(client, "cmd=%s rc=0 info=ok port=%.*s", client->awaited, (int)port->len,
                  (const char *)port->data);
    } else {
        pmi_reply(client, "cmd=%s rc=0 info=ok", client->awaited);
    }
}

void pmi_ask_head(struct pmi_client *client, const void *body, const char *awaited)
{
    struct endpoint *endpoint = client->job->server->endpoint;
    endpoint_cancel(endpoint, client->request);
    client->awaited = awaited;
    client->request =
        endpoint_request(endpoint, HEAD, (struct request){body, NULL, on_reply, client});
}
