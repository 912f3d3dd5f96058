/* brood-recorder: owns the jobs of `brood submit` for the daemon that starts it, and writes their
 * output to files. Each job has a writer of its own, so a file that stalls holds up only that job.
 *
 * A command's Record request becomes a Submit to the head, whose reply is passed back. The recorder
 * then gets Output and sends Consumed. After Ended it closes the files and sends Unwatch, which
 * lets the job complete. If a write fails, it sends a Kill. It ends on Shutdown, or when its link
 * closes.
 *
 * It is a process of its own because a daemon's children inherit its descriptors, and merely
 * closing one of a file on a stalled file system would hold every new rank up. */
#include <signal.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/loop.h"
#include "brood-recorder/written_files.h"
#include "link/daemon_link.h"
#include "link/helper.h"
#include "output/writer.h"

enum {
    STUCK_MS = 2000
};

struct recorder {
    uint32_t id; /* its number as a watcher */
    uint64_t submit_tag;
    struct file_user user;
    struct frame *request; /* until it has its reply */
    struct blob *record;   /* from then on: what a writer needs of that, packed */
    struct writer *writer; /* made on first use, so that a queued job is small */
    struct arena arena;
};

static struct {
    struct daemon_link daemon;
    struct {
        uint32_t key;
        struct recorder *value;
    } * by_id;
    uint32_t last_id;
    struct loop_event *leaving;
} all;

static void send_to_head(const void *body)
{
    if (!all.leaving)
        endpoint_send(all.daemon.endpoint, HEAD, body, NULL);
}

static void destroy(struct recorder *recorder)
{
    (void)hmdel(all.by_id, recorder->id);
    endpoint_cancel(all.daemon.endpoint, recorder->submit_tag);
    writer_destroy(recorder->writer);
    frame_release(recorder->request);
    blob_release(recorder->record);
    arena_clear(&recorder->arena);
    free(recorder);
    if (all.leaving && !hmlen(all.by_id))
        _exit(0);
}

static void on_consumed(void *context, uint64_t cost)
{
    const struct recorder *recorder = context;
    send_to_head(PB(consumed, .watcher = recorder->id, .cost = cost));
}

static void on_write_failure(void *context, const struct error *error)
{
    const struct recorder *recorder = context;
    send_to_head(PB(kill, .job = recorder->user.job, .signal = SIGTERM,
                    .status = (uint32_t)error->status, .reason = (char *)error->text));
}

static void on_written(void *context)
{
    struct recorder *recorder = context;
    send_to_head(PB(unwatch, .watcher = recorder->id));
    destroy(recorder);
}

static struct writer *writer_of(struct recorder *recorder)
{
    static const struct writer_events events = {on_consumed, on_write_failure, on_written};
    if (recorder->writer)
        return recorder->writer;
    const Record *record = pb_unpack(&recorder->arena, &record__descriptor, recorder->record->data,
                                     recorder->record->length);
    uint32_t job = recorder->user.job;
    struct sink *sink = sink_create_detached(
        record->format, job, recorder->user.submitted_us, record->submit->spec->cwd,
        arena_printf(&recorder->arena, "brood-%s-%u", record->dvm_name, job),
        written_files_for(&recorder->user));
    return recorder->writer = writer_create(sink, &events, recorder);
}

static void take_reply(void *context, struct frame *frame)
{
    struct recorder *recorder = context;
    const Reply *reply = frame->envelope->reply;
    const Record *record = recorder->request->envelope->record;
    reply_with(all.daemon.endpoint, recorder->request, reply);
    if (reply->status) {
        destroy(recorder);
        return;
    }
    recorder->user.job = reply->job;
    const Record *needed =
        PB(record, .format = record->format, .dvm_name = record->dvm_name,
           .submit = PB(submit, .spec = PB(job_spec, .cwd = record->submit->spec->cwd)));
    recorder->record = blob_create(record__get_packed_size(needed));
    record__pack(needed, (uint8_t *)recorder->record->data);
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
    hmput(all.by_id, recorder->id, recorder);
    submit->watcher = recorder->id;
    /* So that the file is whole when `brood wait` returns. */
    submit->await_owner = true;
    recorder->submit_tag = endpoint_request(all.daemon.endpoint, HEAD,
                                            (struct request){submit, NULL, take_reply, recorder});
}

/* Does not wait for a thread that is stuck. */
static void check_stuck(void *context)
{
    if (!hmlen(all.by_id) || writers_are_stuck())
        _exit(0);
    loop_event_after(all.leaving, STUCK_MS);
}

/* Exits once what is held has been written. */
static void leave(const char *reason)
{
    if (all.leaving)
        return;
    all.leaving = loop_timer(check_stuck, NULL);
    loop_event_after(all.leaving, 0);
    for (ptrdiff_t i = hmlen(all.by_id) - 1; i >= 0; i--) {
        struct recorder *recorder = all.by_id[i].value;
        if (recorder->record)
            writer_finish(writer_of(recorder));
        else
            destroy(recorder);
    }
}

/* The head sends a job's owner nothing before the reply to its Submit. */
static void on_frame(void *context, struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    struct recorder *recorder;
    if (envelope->body_case == ENVELOPE__BODY_RECORD) {
        begin(frame);
    } else if (envelope->body_case == ENVELOPE__BODY_AWAITED) {
        written_files_note_wait(envelope->awaited->job);
    } else if (envelope->body_case == ENVELOPE__BODY_OUTPUT &&
               (recorder = hmget(all.by_id, envelope->output->watcher))) {
        writer_put(writer_of(recorder), frame);
    } else if (envelope->body_case == ENVELOPE__BODY_ENDED &&
               (recorder = hmget(all.by_id, envelope->ended->watcher))) {
        writer_finish(writer_of(recorder));
    } else if (envelope->body_case == ENVELOPE__BODY_SHUTDOWN) {
        link_pause(all.daemon.link);
        leave(NULL);
    }
}

int main(void)
{
    loop_init(LOOP_MANY_DESCRIPTORS);
    daemon_link_open(&all.daemon, stream_from_fds(HELPER_LINK_FD, HELPER_LINK_FD), on_frame, leave);
    loop_run();
}
