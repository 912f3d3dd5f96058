#include "output/sink.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/loop.h"
#include "base/text.h"
#include "output/render.h"
#include "output/target.h"
#include "output/turns.h"

enum {
    /* Smaller pieces are gathered before they are written. */
    WRITE_SIZE = 16 * 1024,
};

struct destination {
    struct sink *sink;
    struct target target;
    struct turns turns;
};

struct sink {
    const Format *format;
    char *folder;
    uint32_t root;
    struct destination *out, *err; /* may be the same */
    struct {
        char *key;
        struct destination *value;
    } * files;
    struct target_set targets;
    struct destination **crowded; /* those where somebody waits */

    /* One buffer for all, so that the order among destinations is kept. */
    char *buffer;
    struct destination *buffered_for;

    uint64_t blocked_ms;
    uint64_t put_cost, reported_cost;
};

/* Time in which the reader kept us waiting is not the fault of a rank with an open line. */
static uint64_t now(const struct sink *sink)
{
    return clock_ms() - sink->blocked_ms;
}

static void write_bytes(struct destination *destination, const char *data, size_t length)
{
    uint64_t start = clock_ms();
    target_write(&destination->sink->targets, &destination->target, data, length);
    destination->sink->blocked_ms += clock_ms() - start;
}

static void write_buffer(struct sink *sink)
{
    if (!arrlen(sink->buffer))
        return;
    write_bytes(sink->buffered_for, sink->buffer, arrlenu(sink->buffer));
    arrdeln(sink->buffer, 0, arrlenu(sink->buffer));
}

static void write_turn(void *context, const struct frame *frame, bool at_line_start)
{
    struct destination *destination = context;
    struct sink *sink = destination->sink;
    const struct blob *bytes = frame ? frame->letter.bulk : NULL;
    bool direct = blob_length(bytes) >= WRITE_SIZE &&
                  render_is_verbatim(sink->format, frame->envelope->output);
    if (direct || sink->buffered_for != destination || arrlen(sink->buffer) >= WRITE_SIZE)
        write_buffer(sink);
    sink->buffered_for = destination;
    if (direct)
        write_bytes(destination, bytes->data, bytes->length);
    else if (frame)
        render_output(&sink->buffer, sink->format, sink->root, frame->envelope->output, bytes,
                      at_line_start);
    else
        arrput(sink->buffer, '\n');
}

static struct destination *create_destination(struct sink *sink, int fd, char *path)
{
    struct destination *destination = NEW(struct destination);
    *destination = (struct destination){
        .sink = sink, .target.fd = fd, .turns = {.write = write_turn, .context = destination}};
    destination->target.path = path;
    return destination;
}

static void destroy_destination(struct destination *destination)
{
    free(destination->target.path);
    free(destination->target.stem);
    free(destination);
}

static struct destination *file_for(struct sink *sink, const Output *output)
{
    char *name = render_path(sink->format->file, output);
    struct destination *file = shget(sink->files, name);
    if (!file) {
        bool relative = sink->folder && *name != '/';
        file = create_destination(sink, -1,
                                  relative ? xprintf("%s/%s", sink->folder, name) : xstrdup(name));
        shput(sink->files, name, file);
        /* A rank that says nothing must not leave the file of an earlier run standing. */
        target_open(&sink->targets, &file->target);
    }
    free(name);
    return file;
}

static struct destination *destination_for(struct sink *sink, const Output *output)
{
    const Format *format = sink->format;
    if (output->channel == CHANNEL__NOTICE)
        return sink->err;
    if (text_given(format->file))
        return file_for(sink, output);
    bool merged = format->merge_stderr || format->json;
    return output->channel == CHANNEL__STDOUT || merged ? sink->out : sink->err;
}

static struct sink *create_sink(const Format *format)
{
    struct sink *sink = NEW(struct sink);
    sink->format = format;
    sh_new_arena(sink->files);
    return sink;
}

static bool stderr_is_stdout(void)
{
    struct stat out, err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

struct sink *sink_create(const Format *format)
{
    struct sink *sink = create_sink(format);
    sink->out = create_destination(sink, STDOUT_FILENO, NULL);
    sink->err = stderr_is_stdout() ? sink->out : create_destination(sink, STDERR_FILENO, NULL);
    return sink;
}

struct sink *sink_create_detached(const Format *format, const char *folder, const char *stem)
{
    struct sink *sink = create_sink(format);
    sink->folder = xstrdup(folder);
    sink->targets.in_daemon = true;
    sink->out = sink->err = create_destination(sink, -1, xprintf("%s/%s.out", folder, stem));
    sink->out->target.stem = xprintf("%s/%s", folder, stem);
    return sink;
}

void sink_destroy(struct sink *sink)
{
    sink_finish(sink);
    for (ptrdiff_t i = 0; i < shlen(sink->files); i++)
        destroy_destination(sink->files[i].value);
    if (sink->err != sink->out)
        destroy_destination(sink->err);
    destroy_destination(sink->out);
    shfree(sink->files);
    arrfree(sink->crowded);
    arrfree(sink->buffer);
    free(sink->folder);
    free(sink);
}

void sink_set_root(struct sink *sink, uint32_t job)
{
    sink->root = job;
}

static void note_crowded(struct sink *sink, struct destination *destination)
{
    FOR_EACH (known, sink->crowded)
        if (*known == destination)
            return;
    arrput(sink->crowded, destination);
}

void sink_put(struct sink *sink, struct frame *frame)
{
    const Output *output = frame->envelope->output;
    if (output->watcher)
        sink->put_cost += output_cost(blob_length(frame->letter.bulk));
    if (output->channel == CHANNEL__NOTICE && sink->format->quiet)
        return;
    struct destination *destination = destination_for(sink, output);
    /* In JSON each piece is a line of its own. */
    if (!sink->format->json)
        turns_put(&destination->turns, frame, now(sink));
    else if (frame->letter.bulk)
        write_turn(destination, frame, true);
    if (destination->turns.waiting)
        note_crowded(sink, destination);
}

int sink_flush(struct sink *sink)
{
    uint64_t deadline = UINT64_MAX;
    for (ptrdiff_t i = arrlen(sink->crowded) - 1; i >= 0; i--) {
        struct turns *turns = &sink->crowded[i]->turns;
        turns_expire(turns, now(sink));
        deadline = MIN(deadline, turns_deadline(turns));
        if (!turns->waiting)
            arrdelswap(sink->crowded, i);
    }
    write_buffer(sink);
    uint64_t time = now(sink);
    return deadline == UINT64_MAX ? -1 : (int)(MAX(deadline, time) - time);
}

void sink_finish(struct sink *sink)
{
    FOR_EACH (destination, sink->crowded)
        turns_finish(&(*destination)->turns);
    sink_flush(sink);
    target_set_close(&sink->targets);
}

bool sink_line_is_open(const struct sink *sink)
{
    return sink->err->turns.line_open;
}

uint64_t sink_take_consumed(struct sink *sink)
{
    uint64_t waiting = 0;
    FOR_EACH (destination, sink->crowded)
        waiting += (*destination)->turns.waiting_cost;
    uint64_t withheld = waiting > WAITING_ALLOWANCE ? waiting - WAITING_ALLOWANCE : 0;
    uint64_t fresh = sink->put_cost - sink->reported_cost;
    fresh -= MIN(fresh, withheld);
    sink->reported_cost += fresh;
    return fresh;
}

const struct error *sink_failure(const struct sink *sink)
{
    return sink->targets.failure.status ? &sink->targets.failure : NULL;
}

struct frame *sink_notice(const char *text)
{
    struct blob *line = notice_line(text);
    struct frame *frame = frame_from_letter(
        &(struct letter){.body = PB(output, .channel = CHANNEL__NOTICE), .bulk = line});
    blob_release(line);
    return frame;
}
