#include "recorder/recorder.h"

#include <signal.h>

#include "base/containers.h"
#include "base/work.h"
#include "output/sink.h"
#include "recorder/written_files.h"

enum {
    STUCK_MS = 2000
};

struct recorder {
    uint32_t id; /* its number as a watcher, and the tag of its Submit */
    struct file_user user;
    struct frame *request; /* until it is answered */
    struct arena arena;
    struct frame **pending;
    struct trigger *flush;
    bool busy, ended, failure_told;
    /* These are the thread's while `busy`. */
    struct sink *sink;
    struct frame **writing;
    bool finishing;
    int again_ms;
};

static struct {
    struct link *daemon;
    struct {
        uint32_t key;
        struct recorder *value;
    } * by_id;
    uint32_t last_id;
    atomic_uint writes;
    unsigned writes_then;
    struct trigger *stuck_check;
    void (*done)(void);
} all;

static void tell_head(uint64_t tag, const void *body)
{
    if (!all.done)
        link_send(all.daemon, &(struct letter){.to = HEAD, .tag = tag, .body = body});
}

static void destroy(struct recorder *recorder)
{
    (void)hmdel(all.by_id, recorder->id);
    if (recorder->sink)
        sink_destroy(recorder->sink);
    trigger_destroy(recorder->flush);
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
    if (failure && !recorder->failure_told)
        tell_head(0, PB(kill, .job = recorder->user.job, .signal = SIGTERM,
                        .status = (uint32_t)failure->status, .reason = (char *)failure->text));
    recorder->failure_told = failure;
    if (recorder->finishing) {
        tell_head(0, PB(unwatch, .watcher = recorder->id));
        destroy(recorder);
        return;
    }
    tell_head(0, PB(consumed, .watcher = recorder->id, .cost = sink_take_consumed(recorder->sink)));
    if (recorder->pending || recorder->ended)
        write_more(recorder);
    else if (recorder->again_ms >= 0)
        trigger_after(recorder->flush, (uint64_t)recorder->again_ms);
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

static void begin(struct frame *request)
{
    Submit *submit = request->envelope->record->submit;
    struct recorder *recorder = NEW(struct recorder);
    recorder->id = ++all.last_id;
    recorder->user.submitted_us = clock_wall_us();
    recorder->request = frame_hold(request);
    recorder->flush = trigger_timer(write_more, recorder);
    hmput(all.by_id, recorder->id, recorder);
    submit->watcher = recorder->id;
    /* So that the file is whole when `brood wait` returns. */
    submit->await_owner = true;
    tell_head(recorder->id, submit);
}

static void take_reply(struct recorder *recorder, const Reply *reply)
{
    const struct letter *asked = &recorder->request->letter;
    const Record *record = recorder->request->envelope->record;
    link_send(all.daemon, &(struct letter){.to = asked->from, .tag = asked->tag, .body = reply});
    if (reply->status) {
        destroy(recorder);
        return;
    }
    recorder->user.job = reply->job;
    recorder->sink = sink_create_detached(
        PB_COPY(&recorder->arena, record->format), recorder->user.submitted_us,
        record->submit->spec->cwd,
        arena_printf(&recorder->arena, "brood-%s-%u", record->dvm_name, reply->job),
        written_files_for(&recorder->user));
    sink_set_root(recorder->sink, reply->job);
    frame_release(recorder->request);
    recorder->request = NULL;
}

static struct recorder *find(uint64_t id)
{
    return hmget(all.by_id, (uint32_t)id);
}

void recorders_take(struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    struct recorder *recorder;
    if (envelope->body_case == ENVELOPE__BODY_RECORD) {
        begin(frame);
    } else if (envelope->body_case == ENVELOPE__BODY_AWAITED) {
        written_files_note_wait(envelope->awaited->job);
    } else if (envelope->body_case == ENVELOPE__BODY_REPLY &&
               (recorder = find(frame->letter.tag))) {
        take_reply(recorder, envelope->reply);
    } else if (envelope->body_case == ENVELOPE__BODY_OUTPUT &&
               (recorder = find(envelope->output->watcher))) {
        arrput(recorder->pending, frame_hold(frame));
        trigger_soon(recorder->flush);
    } else if (envelope->body_case == ENVELOPE__BODY_ENDED &&
               (recorder = find(envelope->ended->watcher))) {
        recorder->ended = true;
        trigger_soon(recorder->flush);
    }
}

void recorders_init(struct link *daemon)
{
    all.daemon = daemon;
}

static void check_stuck(void *context)
{
    if (all.writes == all.writes_then)
        all.done();
    all.writes_then = all.writes;
    trigger_after(all.stuck_check, STUCK_MS);
}

void recorders_finish(void (*done)(void))
{
    if (all.done)
        return;
    all.done = done;
    all.writes_then = all.writes;
    all.stuck_check = trigger_timer(check_stuck, NULL);
    trigger_after(all.stuck_check, hmlen(all.by_id) ? STUCK_MS : 0);
    for (ptrdiff_t i = hmlen(all.by_id) - 1; i >= 0; i--) {
        struct recorder *recorder = all.by_id[i].value;
        recorder->ended = true;
        if (recorder->sink)
            write_more(recorder);
        else
            destroy(recorder);
    }
}
