#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/loop.h"
#include "base/text.h"
#include "output/render.h"
#include "output/turns.h"

enum {
    /* Smaller pieces are gathered before they are written. */
    WRITE_SIZE = 16 * 1024,
    USUAL_PIPE = 64 * 1024,
    LARGE_PIPE = 1 << 20,
    MAX_OPEN_FILES = 128,
    FILE_MODE = 0666,
    FOLDER_MODE = 0777,
};

struct destination {
    struct sink *sink;
    char *path; /* NULL for stdout and stderr */
    int fd;
    bool created, enlarged;
    struct turns turns;
};

struct sink {
    const Format *format;
    char *folder, *stem;
    uint32_t root;
    struct destination *out, *err; /* may be the same */
    struct {
        char *key;
        struct destination *value;
    } * files;
    struct destination **open_files;
    struct destination **crowded; /* those where somebody waits */

    /* One buffer for all, so that the order among destinations is kept. */
    char *buffer;
    struct destination *buffered_for;

    uint64_t blocked_ms;
    uint64_t put_cost, reported_cost;
    struct error failure;
};

/* Time in which the reader kept us waiting is not the fault of a rank with an open line. */
static uint64_t now(const struct sink *sink)
{
    return clock_ms() - sink->blocked_ms;
}

static void note_failure(struct destination *destination)
{
    struct error *failure = &destination->sink->failure;
    const char *stream = destination->fd == STDERR_FILENO ? "stderr" : "stdout";
    /* A caller who closes stderr only asks for silence. */
    if (failure->status || (errno == EBADF && destination->fd == STDERR_FILENO))
        return;
    if (errno == EPIPE || errno == EBADF)
        failure->status = STATUS_SIGNAL_BASE + SIGPIPE;
    else
        error_set(failure, STATUS_RUNTIME, "cannot write %s: %m",
                  destination->path ? destination->path : stream);
}

static void make_parent_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, FOLDER_MODE);
        *slash = '/';
    }
}

static int create_unused_file(struct destination *destination)
{
    const struct sink *sink = destination->sink;
    for (unsigned number = 1;; number++) {
        int fd = open(destination->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
        if (fd >= 0 || errno != EEXIST)
            return fd;
        free(destination->path);
        destination->path = xprintf("%s/%s.%u.out", sink->folder, sink->stem, number);
    }
}

static int open_file(struct destination *destination)
{
    /* Without O_NONBLOCK, a named pipe with no reader would hold a daemon up for ever. */
    int flags = O_WRONLY | O_APPEND | O_CLOEXEC | (destination->sink->stem ? O_NONBLOCK : 0);
    if (destination->created)
        return open(destination->path, flags);
    if (destination == destination->sink->out)
        return create_unused_file(destination);
    make_parent_folders(destination->path);
    return open(destination->path, flags | O_CREAT | O_TRUNC, FILE_MODE);
}

static void close_file(struct destination *destination)
{
    /* A network file system may report a full disk only now. */
    if (close(destination->fd) < 0)
        note_failure(destination);
    destination->fd = -1;
}

static bool ensure_open(struct destination *destination)
{
    struct sink *sink = destination->sink;
    if (destination->fd >= 0)
        return true;
    if (arrlen(sink->open_files) == MAX_OPEN_FILES)
        close_file(arrpop(sink->open_files));
    while ((destination->fd = open_file(destination)) < 0 && errno == EMFILE &&
           arrlen(sink->open_files))
        close_file(arrpop(sink->open_files));
    if (destination->fd < 0) {
        note_failure(destination);
        return false;
    }
    destination->created = true;
    arrput(sink->open_files, destination);
    return true;
}

static void write_bytes(struct destination *destination, const char *data, size_t length)
{
    uint64_t start = clock_ms();
    /* With the usual 64 kB, we and the reader of a pipe would only ever run in turns. */
    if (length > USUAL_PIPE && !destination->enlarged) {
        destination->enlarged = true;
        fcntl(destination->fd, F_SETPIPE_SZ, LARGE_PIPE);
    }
    if (ensure_open(destination) && !fd_write_all(destination->fd, data, length))
        note_failure(destination);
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
        .sink = sink, .fd = fd, .turns = {.write = write_turn, .context = destination}};
    destination->path = path;
    return destination;
}

static void destroy_destination(struct destination *destination)
{
    free(destination->path);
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
        ensure_open(file);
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
    sink->stem = xstrdup(stem);
    sink->out = sink->err = create_destination(sink, -1, xprintf("%s/%s.out", folder, stem));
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
    arrfree(sink->open_files);
    arrfree(sink->crowded);
    arrfree(sink->buffer);
    free(sink->folder);
    free(sink->stem);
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
    while (arrlen(sink->open_files))
        close_file(arrpop(sink->open_files));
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
    return sink->failure.status ? &sink->failure : NULL;
}

struct frame *sink_notice(const char *text)
{
    struct blob *line = notice_line(text);
    struct frame *frame = frame_from_letter(
        &(struct letter){.body = PB(output, .channel = CHANNEL__NOTICE), .bulk = line});
    blob_release(line);
    return frame;
}
