#include "link/endpoint.h"

#include <unistd.h>

#include "base/containers.h"
#include "base/loop.h"

enum {
    /* For what the head adds to a message that it passes on: a Multicast, a spawn's environment. */
    MARGIN = 16 << 20,
    LARGEST_BODY = MAX_ENVELOPE_SIZE - MARGIN,
    LARGEST_PAYLOAD = MAX_PAYLOAD_SIZE - MARGIN,
};

struct open_request {
    uint64_t key; /* the tag */
    frame_handler *on_reply;
    void *context;
    size_t awaited;
};

struct endpoint {
    struct address address;
    struct transport transport;
    frame_handler *handler;
    void *context;
    uint64_t last_tag;
    struct open_request *open;
    struct frame **errors; /* the replies to oversized requests */
    struct loop_event *errors_due;
};

bool message_fits(const void *body, size_t payload_length, struct error *error)
{
    size_t limit = payload_length > LARGEST_PAYLOAD ? LARGEST_PAYLOAD : LARGEST_BODY;
    return (payload_length <= LARGEST_PAYLOAD &&
            (!body || protobuf_c_message_get_packed_size(body) <= LARGEST_BODY)) ||
           FAIL(error, STATUS_RUNTIME, "its data exceed the limit of %zu MiB", limit >> 20);
}

static struct frame *error_reply(uint64_t tag, const struct error *error)
{
    return frame_from_message(&(struct message){
        .tag = tag,
        .body = PB(reply, .status = (uint32_t)error->status, .text = (char *)error->text)});
}

/* Gives it in place of every reply that the request still awaits. */
static void deliver_error(struct endpoint *endpoint, struct frame *reply)
{
    while (hmgeti(endpoint->open, reply->message.tag) >= 0)
        endpoint_deliver(endpoint, reply);
    frame_release(reply);
}

static void fail_oversized(void *context)
{
    struct endpoint *endpoint = context;
    while (arrlen(endpoint->errors))
        deliver_error(endpoint, arrpop(endpoint->errors));
}

struct endpoint *endpoint_create(struct address address, struct transport transport,
                                 frame_handler *handler, void *context)
{
    struct endpoint *endpoint = NEW(struct endpoint);
    /* Tags start from the pid, since replies to a crashed helper reach its successor. */
    *endpoint = (struct endpoint){address,
                                  transport,
                                  handler,
                                  context,
                                  (uint64_t)getpid() << 32,
                                  .errors_due = loop_timer(fail_oversized, endpoint)};
    return endpoint;
}

void endpoint_destroy(struct endpoint *endpoint)
{
    if (!endpoint)
        return;
    loop_event_destroy(endpoint->errors_due);
    hmfree(endpoint->open);
    FOR_EACH (reply, endpoint->errors)
        frame_release(*reply);
    arrfree(endpoint->errors);
    free(endpoint);
}

void endpoint_deliver(struct endpoint *endpoint, struct frame *frame)
{
    if (!message_is_reply(&frame->message)) {
        endpoint->handler(endpoint->context, frame);
        return;
    }
    struct open_request *found = hmgetp_null(endpoint->open, frame->message.tag);
    if (!found)
        return;
    struct open_request request = *found;
    if (!--found->awaited)
        endpoint_cancel(endpoint, request.key);
    request.on_reply(request.context, frame);
}

/* With `daemons`, it is a multicast. */
static bool transmit(struct endpoint *endpoint, struct message message, const uint32_t *daemons,
                     size_t count, struct error *error)
{
    message.from = endpoint->address;
    if (!message_fits(message.body, blob_length(message.payload), error))
        return false;
    if (daemons)
        endpoint->transport.multicast(endpoint->transport.context, &message, daemons, count);
    else
        endpoint->transport.send(endpoint->transport.context, &message);
    return true;
}

bool endpoint_send(struct endpoint *endpoint, struct address to, const void *body,
                   struct blob *payload)
{
    struct error ignored;
    return transmit(endpoint, (struct message){.to = to, .body = body, .payload = payload}, NULL, 0,
                    &ignored);
}

bool endpoint_multicast(struct endpoint *endpoint, uint32_t port, const uint32_t *daemons,
                        size_t count, const void *body, struct blob *payload)
{
    struct error ignored;
    return !count ||
           transmit(endpoint, (struct message){.to.port = port, .body = body, .payload = payload},
                    daemons, count, &ignored);
}

static uint64_t open_request(struct endpoint *endpoint, struct address to, const uint32_t *daemons,
                             size_t count, struct request request)
{
    struct open_request open = {++endpoint->last_tag, request.on_reply, request.context, count};
    struct error error;
    hmputs(endpoint->open, open);
    if (!transmit(endpoint,
                  (struct message){
                      .to = to, .tag = open.key, .body = request.body, .payload = request.payload},
                  daemons, count, &error)) {
        arrput(endpoint->errors, error_reply(open.key, &error));
        loop_event_soon(endpoint->errors_due);
    }
    return open.key;
}

uint64_t endpoint_request(struct endpoint *endpoint, struct address to, struct request request)
{
    return open_request(endpoint, to, NULL, 1, request);
}

uint64_t endpoint_request_each(struct endpoint *endpoint, uint32_t port, const uint32_t *daemons,
                               size_t count, struct request request)
{
    return count ? open_request(endpoint, (struct address){.port = port}, daemons, count, request)
                 : 0;
}

void endpoint_cancel(struct endpoint *endpoint, uint64_t tag)
{
    (void)hmdel(endpoint->open, tag);
}

void endpoint_cancel_all(struct endpoint *endpoint)
{
    hmfree(endpoint->open);
}

void endpoint_fail_all(struct endpoint *endpoint, const struct error *error)
{
    while (hmlen(endpoint->open))
        deliver_error(endpoint, error_reply(endpoint->open[0].key, error));
}

void reply_with_payload(struct endpoint *endpoint, const struct frame *request, const void *body,
                        struct blob *payload)
{
    struct message reply = {
        .to = request->message.from, .tag = request->message.tag, .body = body, .payload = payload};
    struct error error;
    if (reply.tag && !transmit(endpoint, reply, NULL, 0, &error))
        reply_error(endpoint, request, &error);
}

void reply_with(struct endpoint *endpoint, const struct frame *request, const void *body)
{
    reply_with_payload(endpoint, request, body, NULL);
}

void reply_ok(struct endpoint *endpoint, const struct frame *request)
{
    reply_with(endpoint, request, PB(reply));
}

void reply_error(struct endpoint *endpoint, const struct frame *request, const struct error *error)
{
    reply_errorf(endpoint, request, error->status, "%s", error->text);
}

void reply_errorf(struct endpoint *endpoint, const struct frame *request, int status,
                  const char *format, ...)
{
    char *text = XPRINTF_REST(format);
    reply_with(endpoint, request, PB(reply, .status = (uint32_t)status, .text = text));
    free(text);
}

bool message_is_reply(const struct message *message)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message->body)->descriptor;
    return message->tag && (type == &reply__descriptor || type == &job_list__descriptor ||
                            type == &host_list__descriptor || type == &found__descriptor ||
                            type == &inspection__descriptor || type == &rank_list__descriptor ||
                            type == &stacks__descriptor || type == &stack_report__descriptor ||
                            type == &launch__descriptor || type == &listening__descriptor ||
                            type == &set_list__descriptor);
}
