#include "link/listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/loop.h"
#include "base/memory.h"

enum {
    RETRY_MS = 100
};

struct listener {
    int fd;
    struct loop_event *readable, *retry;
    void (*accepted)(void *context, int fd);
    void *context;
};

int listener_open_loopback(uint16_t *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
                    getsockname(fd, (struct sockaddr *)&address, &size) < 0))
        fd_close(&fd);
    *port = ntohs(address.sin_port);
    return fd;
}

static void on_readable(void *context)
{
    struct listener *listener = context;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        listener->accepted(listener->context, fd);
    } else if (errno == EMFILE || errno == ENFILE) {
        /* The connection stays in the backlog, which would keep the loop spinning. */
        loop_event_enable(listener->readable, false);
        loop_event_after(listener->retry, RETRY_MS);
    }
}

static void on_retry(void *context)
{
    struct listener *listener = context;
    loop_event_enable(listener->readable, true);
}

struct listener *listener_open(int fd, void (*accepted)(void *context, int fd), void *context)
{
    struct listener *listener = NEW(struct listener);
    *listener = (struct listener){fd, loop_watch_fd(fd, EV_READ, on_readable, listener),
                                  loop_timer(on_retry, listener), accepted, context};
    loop_event_enable(listener->readable, true);
    return listener;
}

void listener_pause(struct listener *listener, bool paused)
{
    loop_event_enable(listener->retry, false);
    loop_event_enable(listener->readable, !paused);
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    loop_event_destroy(listener->readable);
    loop_event_destroy(listener->retry);
    close(listener->fd);
    free(listener);
}
