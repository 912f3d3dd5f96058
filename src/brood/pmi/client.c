#include "pmi/client.h"

#include <string.h>
#include <sys/socket.h>

#include "base/text.h"
#include "pmi/version2.h"

Proc pmi_proc(const struct pmi_client *client)
{
    return *PB(proc, .job = client->job->launch->job,
               .rank = client->job->ranks[client - client->job->clients]);
}

bool pmi_dispatch(const struct pmi_command *commands, struct pmi_client *client,
                  const struct pmi_request *request)
{
    while (commands->name && !text_equal(request->command, commands->name))
        commands++;
    if (commands->name)
        commands->serve(client, request);
    return commands->name;
}

/* A rank reads each reply before it asks again, so one that lets its socket fill is broken. */
static void send_bytes(const struct pmi_client *client, const char *bytes, size_t length)
{
    if (client->fd >= 0 && send(client->fd, bytes, length, MSG_DONTWAIT) != (ssize_t)length)
        shutdown(client->fd, SHUT_WR);
}

void pmi_reply(struct pmi_client *client, const char *format, ...)
{
    char *line = XPRINTF_REST(format);
    size_t length = strlen(line) + 1;
    line[length - 1] = '\n';
    send_bytes(client, line, length);
    free(line);
}

void pmi2_expect_reply(struct pmi_client *client, const struct pmi_request *request)
{
    free(client->response);
    free(client->thread);
    const char *thread = request ? pmi_field(request, "thrid") : "";
    client->response = request ? xprintf("%s-response", request->command) : NULL;
    client->thread = *thread ? xstrdup(thread) : NULL;
}

void pmi2_reply(struct pmi_client *client, const char *const *fields)
{
    const char **all = NULL;
    arrput(all, "thrid");
    arrput(all, client->thread);
    for (; fields[0]; fields += 2) {
        arrput(all, fields[0]);
        arrput(all, fields[1]);
    }
    arrput(all, NULL);
    char *message = pmi2_format(client->response, all);
    send_bytes(client, message, arrlenu(message));
    arrfree(message);
    arrfree(all);
}

void pmi_reply_result(struct pmi_client *client, const char *command, bool ok)
{
    if (client->response)
        pmi2_reply(client,
                   (const char *[]){"rc", ok ? "0" : "1", "errmsg", ok ? NULL : "failed", NULL});
    else
        pmi_reply(client, "cmd=%s %s", command, ok ? "rc=0 info=ok" : "rc=1 msg=failed");
}

void pmi_reply_value(struct pmi_client *client, const char *value)
{
    if (client->response)
        PMI2_REPLY(client, "found", value ? "TRUE" : "FALSE", "value", value);
    else if (value)
        pmi_reply(client, "cmd=get_result rc=0 value=%s", value);
    else
        pmi_reply(client, "cmd=get_result rc=1 msg=not_found");
}

void pmi_ask_head(struct pmi_client *client, const void *body, frame_handler *on_reply)
{
    struct endpoint *endpoint = client->job->server->endpoint;
    endpoint_cancel(endpoint, client->request);
    client->request =
        endpoint_request(endpoint, HEAD, (struct request){body, NULL, on_reply, client});
}
