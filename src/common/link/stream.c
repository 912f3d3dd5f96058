#include "link/stream.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"

static ssize_t read_plain(struct stream *stream, void *buffer, size_t size)
{
    return read(stream->read_fd, buffer, size);
}

static ssize_t write_plain(struct stream *stream, const struct iovec *parts, int count)
{
    return writev(stream->write_fd, parts, count);
}

static bool never_buffered(struct stream *stream)
{
    return false;
}

static void close_plain(struct stream *stream)
{
    close(stream->read_fd);
    if (stream->write_fd != stream->read_fd)
        close(stream->write_fd);
    free(stream);
}

struct stream *stream_from_fds(int read_fd, int write_fd)
{
    fd_set_nonblocking(read_fd);
    if (write_fd != read_fd)
        fd_set_nonblocking(write_fd);
    struct stream *stream = NEW(struct stream);
    *stream =
        (struct stream){read_fd, write_fd, read_plain, write_plain, never_buffered, close_plain};
    return stream;
}
