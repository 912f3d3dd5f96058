#include "daemon/recorders.h"

#include "base/containers.h"
#include "daemon/helper_link.h"
#include "tree/router.h"
#include "tree/self.h"

struct recorder {
    uint32_t umask, port;
    struct link *link;
    struct {
        uint32_t key; /* the command's port */
        struct frame *value;
    } * unanswered;
    LIST_ENTRY(recorder) peers;
};

static LIST_HEAD(, recorder) recorders;
static void (*all_gone)(void);

static void on_recorder_frame(void *context, struct frame *frame)
{
    struct recorder *recorder = context;
    uint32_t port = frame->letter.to.port;
    frame_release(hmget(recorder->unanswered, port));
    (void)hmdel(recorder->unanswered, port);
    router_forward_from(recorder->port, frame);
}

static void on_recorder_closed(void *context, const char *reason)
{
    struct recorder *recorder = context;
    for (ptrdiff_t i = 0; i < hmlen(recorder->unanswered); i++) {
        refuse(recorder->unanswered[i].value, STATUS_RUNTIME,
               "brood-recorder, which writes the files of jobs, does not run on %s", self.host);
        frame_release(recorder->unanswered[i].value);
    }
    hmfree(recorder->unanswered);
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

static void on_frame(struct frame *request)
{
    Record *record = request->envelope->record;
    if (request->envelope->body_case != ENVELOPE__BODY_RECORD || !record->format ||
        !record->submit || !record->submit->spec || !record->submit->spec->context) {
        refuse(request, STATUS_USAGE, "the job is incomplete");
        return;
    }
    struct error error;
    struct recorder *recorder = recorder_for(record->submit->spec->context->umask, &error);
    if (!recorder) {
        answer_error(request, &error);
        return;
    }
    record->dvm_name = *self.dvm->name ? self.dvm->name : self.dvm->unique;
    frame_release(hmget(recorder->unanswered, request->letter.from.port));
    frame_hold(request);
    hmput(recorder->unanswered, request->letter.from.port, request);
    link_send(recorder->link, &request->letter);
}

void recorders_open(void)
{
    port_open(PORT_RECORDER, on_frame);
}

bool recorders_leave(void (*done)(void))
{
    struct recorder *recorder;
    all_gone = done;
    LIST_FOREACH (recorder, &recorders, peers)
        link_send(recorder->link, &(struct letter){.body = PB(shutdown)});
    return !LIST_EMPTY(&recorders);
}
