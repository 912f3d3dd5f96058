/* A non-blocking byte stream in both directions: two pipes, a socket, or TLS on a socket. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

/* `read` and `write` behave as read(2) and writev(2). */
struct stream {
    int read_fd, write_fd;
    ssize_t (*read)(struct stream *stream, void *buffer, size_t size);
    ssize_t (*write)(struct stream *stream, const struct iovec *parts, int count);
    /* Whether bytes wait inside the stream, where the event loop cannot see them. */
    bool (*buffered)(struct stream *stream);
    void (*close)(struct stream *stream);
};

/* Takes the descriptors, which may be the same one, and makes them non-blocking. */
struct stream *stream_from_fds(int read_fd, int write_fd);
