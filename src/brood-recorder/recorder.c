#include "brood-recorder/recorder.h"

#include <signal.h>

#include "base/containers.h"
#include "base/work.h"
#include "brood-recorder/written_files.h"
#include "output/sink.h"

enum {
    STUCK_MS = 2000
};

struct recorder {
    uint32_t id; /* its number as a watcher */
    uint64_t submit_tag;
    struct file_user user;
    struct frame *request; /* until it has its reply */
    struct arena arena;
    struct frame **pending;
    struct loop_event *flush;
    bool busy, ended, failure_reported;
    /* These are the thread's while `busy`. */
    struct sink *sink;
    struct frame **writing;
    bool finishing;
    int again_ms;
};

static struct {
    struct endpoint *endpoint;
    struct {
        uint32_t key;
        struct recorder *value;
    } * by_id;
    uint32_t last_id;
    atomic_uint writes;
    unsigned writes_then;
    struct loop_event *stuck_check;
    void (*done)(void);
} all;

static void send_to_head(const void *body)
{
    if (!all.done)
        endpoint_send(all.endpoint, HEAD, body, NULL);
}

static void destroy(struct recorder *recorder)
{
    (void)hmdel(all.by_id, recorder->id);
    endpoint_cancel(all.endpoint, recorder->submit_tag);
    if (recorder->sink)
        sink_destroy(recorder->sink);
    loop_event_destroy(recorder->flush);
    frame_release(recorder->request);
    arena_clear(&recorder->arena);
    free(recorder);
    if (all.done && !hmlen(all.by_id))
        all.done();
}

static void write_batch(void *context)
{
    struct recorder *recorder = context;
    FOR_EACH (frame, recorder->writing) {
        sink_put(recorder->sink, *frame);
        frame_release(*frame);
        all.writes++;
    }
    arrfree(recorder->writing);
    if (recorder->finishing)
        sink_finish(recorder->sink);
    else
        recorder->again_ms = sink_flush(recorder->sink);
}

static void write_more(void *context);

static void on_written(void *context)
{
    struct recorder *recorder = context;
    const struct error *failure = sink_failure(recorder->sink);
    recorder->busy = false;
    if (failure && !recorder->failure_reported)
        send_to_head(PB(kill, .job = recorder->user.job, .signal = SIGTERM,
                        .status = (uint32_t)failure->status, .reason = (char *)failure->text));
    recorder->failure_reported = failure;
    if (recorder->finishing) {
        send_to_head(PB(unwatch, .watcher = recorder->id));
        destroy(recorder);
        return;
    }
    send_to_head(PB(consumed, .watcher = recorder->id, .cost = sink_take_consumed(recorder->sink)));
    if (recorder->pending || recorder->ended)
        write_more(recorder);
    else if (recorder->again_ms >= 0)
        loop_event_after(recorder->flush, (uint64_t)recorder->again_ms);
}

static void write_more(void *context)
{
    struct recorder *recorder = context;
    if (recorder->busy)
        return;
    recorder->busy = true;
    recorder->writing = recorder->pending;
    recorder->pending = NULL;
    recorder->finishing = recorder->ended;
    work_start(write_batch, on_written, recorder);
}

static void take_reply(void *context, struct frame *frame)
{
    struct recorder *recorder = context;
    const Reply *reply = frame->envelope->reply;
    const Record *record = recorder->request->envelope->record;
    reply_with(all.endpoint, recorder->request, reply);
    if (reply->status) {
        destroy(recorder);
        return;
    }
    recorder->user.job = reply->job;
    recorder->sink = sink_create_detached(
        PB_COPY(&recorder->arena, record->format), reply->job, recorder->user.submitted_us,
        record->submit->spec->cwd,
        arena_printf(&recorder->arena, "brood-%s-%u", record->dvm_name, reply->job),
        written_files_for(&recorder->user));
    frame_release(recorder->request);
    recorder->request = NULL;
}

static void begin(struct frame *request)
{
    Submit *submit = request->envelope->record->submit;
    struct recorder *recorder = NEW(struct recorder);
    recorder->id = ++all.last_id;
    recorder->user.submitted_us = clock_wall_us();
    recorder->request = frame_hold(request);
    recorder->flush = loop_timer(write_more, recorder);
    hmput(all.by_id, recorder->id, recorder);
    submit->watcher = recorder->id;
    /* So that the file is whole when `brood wait` returns. */
    submit->await_owner = true;
    recorder->submit_tag =
        endpoint_request(all.endpoint, HEAD, (struct request){submit, NULL, take_reply, recorder});
}

void recorders_take(struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    struct recorder *recorder;
    if (envelope->body_case == ENVELOPE__BODY_RECORD) {
        begin(frame);
    } else if (envelope->body_case == ENVELOPE__BODY_AWAITED) {
        written_files_note_wait(envelope->awaited->job);
    } else if (envelope->body_case == ENVELOPE__BODY_OUTPUT &&
               (recorder = hmget(all.by_id, envelope->output->watcher))) {
        arrput(recorder->pending, frame_hold(frame));
        loop_event_soon(recorder->flush);
    } else if (envelope->body_case == ENVELOPE__BODY_ENDED &&
               (recorder = hmget(all.by_id, envelope->ended->watcher))) {
        recorder->ended = true;
        loop_event_soon(recorder->flush);
    }
}

void recorders_init(struct endpoint *endpoint)
{
    all.endpoint = endpoint;
}

static void check_stuck(void *context)
{
    if (all.writes == all.writes_then)
        all.done();
    all.writes_then = all.writes;
    loop_event_after(all.stuck_check, STUCK_MS);
}

void recorders_finish(void (*done)(void))
{
    if (all.done)
        return;
    all.done = done;
    all.writes_then = all.writes;
    all.stuck_check = loop_timer(check_stuck, NULL);
    loop_event_after(all.stuck_check, hmlen(all.by_id) ? STUCK_MS : 0);
    for (ptrdiff_t i = hmlen(all.by_id) - 1; i >= 0; i--) {
        struct recorder *recorder = all.by_id[i].value;
        recorder->ended = true;
        if (recorder->sink)
            write_more(recorder);
        else
            destroy(recorder);
    }
}
