#include "link/listener.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/memory.h"

enum {
    REST_MS = 100
};

struct listener {
    int fd;
    struct trigger *readable, *rested;
    void (*accepted)(int fd);
};

static void on_readable(void *context)
{
    struct listener *listener = context;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        listener->accepted(fd);
    } else if (errno == EMFILE || errno == ENFILE) {
        /* The caller stays in the backlog, which would keep the loop spinning. */
        trigger_enable(listener->readable, false);
        trigger_after(listener->rested, REST_MS);
    }
}

static void on_rested(void *context)
{
    struct listener *listener = context;
    trigger_enable(listener->readable, true);
}

struct listener *listener_create(int fd, void (*accepted)(int fd))
{
    struct listener *listener = NEW(struct listener);
    *listener = (struct listener){fd, trigger_on_fd(fd, EV_READ, on_readable, listener),
                                  trigger_timer(on_rested, listener), accepted};
    trigger_enable(listener->readable, true);
    return listener;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    trigger_destroy(listener->readable);
    trigger_destroy(listener->rested);
    close(listener->fd);
    free(listener);
}
