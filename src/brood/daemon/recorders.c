#include "daemon/recorders.h"

#include "base/containers.h"
#include "tree/helpers.h"
#include "tree/router.h"
#include "tree/self.h"

struct recorder {
    uint32_t umask, port;
    struct link *link;
    LIST_ENTRY(recorder) peers;
};

static LIST_HEAD(, recorder) recorders;
static struct endpoint *endpoint;
static void (*all_gone)(void);

static void on_recorder_frame(void *context, struct frame *frame)
{
    struct recorder *recorder = context;
    router_forward_from(recorder->port, frame);
}

static void on_recorder_closed(void *context, const char *reason)
{
    struct recorder *recorder = context;
    LIST_REMOVE(recorder, peers);
    port_close(recorder->port);
    link_destroy(recorder->link);
    free(recorder);
    if (all_gone && LIST_EMPTY(&recorders))
        all_gone();
}

static struct recorder *recorder_for(uint32_t umask, struct error *error)
{
    static const struct link_handlers handlers = {on_recorder_frame, on_recorder_closed};
    struct recorder *recorder;
    LIST_FOREACH (recorder, &recorders, peers)
        if (recorder->umask == umask)
            return recorder;
    recorder = NEW(struct recorder);
    recorder->link = helper_link_start("brood-recorder", (struct child_plan){.umask = &umask},
                                       &handlers, recorder, error);
    if (!recorder->link) {
        free(recorder);
        return NULL;
    }
    recorder->umask = umask;
    recorder->port = ports_unused(1);
    port_open_link(recorder->port, recorder->link);
    LIST_INSERT_HEAD(&recorders, recorder, peers);
    return recorder;
}

static void on_frame(void *context, struct frame *request)
{
    Record *record = request->envelope->record;
    if (request->envelope->body_case != ENVELOPE__BODY_RECORD || !record->format ||
        !record->submit || !record->submit->spec || !record->submit->spec->context) {
        reply_errorf(endpoint, request, STATUS_USAGE, "the job is incomplete");
        return;
    }
    struct error error;
    struct recorder *recorder = recorder_for(record->submit->spec->context->umask, &error);
    if (!recorder) {
        reply_error(endpoint, request, &error);
        return;
    }
    record->dvm_name = *self.dvm->name ? self.dvm->name : self.dvm->unique;
    request->message.to.port = recorder->port;
    router_transport.send(NULL, &request->message);
}

void recorders_open(void)
{
    endpoint = endpoint_create(my_port(PORT_RECORDER), router_transport, on_frame, NULL);
    port_open_endpoint(PORT_RECORDER, endpoint);
}

void recorders_leave(void (*done)(void))
{
    struct recorder *recorder;
    all_gone = done;
    LIST_FOREACH (recorder, &recorders, peers)
        link_send(recorder->link, &(struct message){.body = PB(shutdown)});
    if (LIST_EMPTY(&recorders))
        done();
}
