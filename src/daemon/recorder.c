#include "daemon/recorder.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "base/loop.h"
#include "output/sink.h"
#include "tree/router.h"
#include "tree/self.h"

struct recorder {
    uint32_t id; /* its number as a watcher, and the tag of its Submit */
    uint32_t job;
    struct frame *request; /* until it is answered */
    struct arena arena;
    const Format *format;
    mode_t umask;
    struct sink *sink;
    struct trigger *flush;
    bool failed;
};

static struct {
    uint32_t key;
    struct recorder *value;
} * recorders;

/* Makes files with the umask of the command that submitted the job. */
static int write_with(struct recorder *recorder, struct frame *output, bool finish)
{
    mode_t own = umask(recorder->umask);
    if (output)
        sink_put(recorder->sink, output);
    if (finish)
        sink_finish(recorder->sink);
    int again_ms = output ? -1 : sink_flush(recorder->sink);
    umask(own);
    const struct error *failure = sink_failure(recorder->sink);
    if (failure && !recorder->failed)
        post(PORT_RECORDER, HEAD,
             PB(kill, .job = recorder->job, .signal = SIGTERM, .status = (uint32_t)failure->status,
                .reason = (char *)failure->text));
    recorder->failed = failure;
    return again_ms;
}

static void flush(void *context)
{
    struct recorder *recorder = context;
    int again_ms = write_with(recorder, NULL, false);
    if (again_ms >= 0)
        trigger_after(recorder->flush, (uint64_t)again_ms);
    post(PORT_RECORDER, HEAD,
         PB(consumed, .watcher = recorder->id, .cost = sink_take_consumed(recorder->sink)));
}

static void destroy(struct recorder *recorder)
{
    if (recorder->sink) {
        write_with(recorder, NULL, true);
        sink_destroy(recorder->sink);
        post(PORT_RECORDER, HEAD, PB(unwatch, .watcher = recorder->id));
    }
    (void)hmdel(recorders, recorder->id);
    trigger_destroy(recorder->flush);
    frame_release(recorder->request);
    arena_clear(&recorder->arena);
    free(recorder);
}

static void begin(struct frame *request)
{
    static uint32_t last_id;
    const Record *record = request->envelope->record;
    if (!record->format || !record->submit || !record->submit->spec ||
        !record->submit->spec->context) {
        refuse(request, STATUS_USAGE, "the job is incomplete");
        return;
    }
    struct recorder *recorder = NEW(struct recorder);
    recorder->id = ++last_id;
    recorder->request = frame_hold(request);
    recorder->format = PB_COPY(&recorder->arena, record->format);
    recorder->umask = record->submit->spec->context->umask;
    recorder->flush = trigger_timer(flush, recorder);
    hmput(recorders, recorder->id, recorder);
    record->submit->watcher = recorder->id;
    /* So that the file is whole when `brood wait` returns. */
    record->submit->await_owner = true;
    router_send(&(struct letter){my_port(PORT_RECORDER), HEAD, recorder->id, record->submit});
}

static void take_reply(struct recorder *recorder, const Reply *reply)
{
    answer(recorder->request, reply);
    if (reply->status) {
        destroy(recorder);
        return;
    }
    recorder->job = reply->job;
    const char *name = *self.dvm->name ? self.dvm->name : self.dvm->unique;
    recorder->sink = sink_create_detached(
        recorder->format, recorder->request->envelope->record->submit->spec->cwd,
        arena_printf(&recorder->arena, "brood-%s-%u", name, reply->job));
    sink_set_root(recorder->sink, reply->job);
    frame_release(recorder->request);
    recorder->request = NULL;
}

static struct recorder *find(uint64_t id)
{
    return hmget(recorders, (uint32_t)id);
}

static void on_frame(struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    struct recorder *recorder;
    if (envelope->body_case == ENVELOPE__BODY_RECORD) {
        begin(frame);
    } else if (!address_equal(frame->letter.from, HEAD)) {
        return;
    } else if (envelope->body_case == ENVELOPE__BODY_REPLY &&
               (recorder = find(frame->letter.tag))) {
        take_reply(recorder, envelope->reply);
    } else if (envelope->body_case == ENVELOPE__BODY_OUTPUT &&
               (recorder = find(envelope->output->watcher))) {
        write_with(recorder, frame, false);
        trigger_soon(recorder->flush);
    } else if (envelope->body_case == ENVELOPE__BODY_ENDED &&
               (recorder = find(envelope->ended->watcher))) {
        destroy(recorder);
    }
}

void recorders_init(void)
{
    port_open(PORT_RECORDER, on_frame);
}

void recorders_finish(void)
{
    while (hmlen(recorders))
        destroy(recorders[0].value);
}
