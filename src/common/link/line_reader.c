#include "link/line_reader.h"

#include <event2/buffer.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/memory.h"

enum {
    LONGEST_LINE = 1 << 16
};

struct line_reader {
    int fd;
    struct evbuffer *buffer;
    struct loop_event *readable;
    void (*on_line)(void *context, char *line);
    void *context;
};

static void take_lines(void *context)
{
    struct line_reader *reader = context;
    int count = evbuffer_read(reader->buffer, reader->fd, LONGEST_LINE);
    for (char *line; (line = evbuffer_readln(reader->buffer, NULL, EVBUFFER_EOL_CRLF)); free(line))
        reader->on_line(reader->context, line);
    if (evbuffer_get_length(reader->buffer) > LONGEST_LINE)
        evbuffer_drain(reader->buffer, LONGEST_LINE);
    if (count <= 0) {
        loop_event_enable(reader->readable, false);
        reader->on_line(reader->context, NULL);
    }
}

struct line_reader *line_reader_create(int fd, void (*on_line)(void *context, char *line),
                                       void *context)
{
    struct line_reader *reader = NEW(struct line_reader);
    *reader = (struct line_reader){
        fd, evbuffer_new(), loop_watch_fd(fd, EV_READ, take_lines, reader), on_line, context};
    loop_event_enable(reader->readable, true);
    return reader;
}

void line_reader_destroy(struct line_reader *reader)
{
    if (poll(&(struct pollfd){.fd = reader->fd, .events = POLLIN}, 1, 0) > 0)
        take_lines(reader);
    loop_event_destroy(reader->readable);
    evbuffer_free(reader->buffer);
    close(reader->fd);
    free(reader);
}
