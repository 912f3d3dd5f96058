#include "brood-pmix/gate.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "brood-pmix/internals.h"
#include "brood-pmix/uplink.h"
#include "link/helper.h"
#include "link/listener.h"
#include "link/peer.h"

enum {
    HANDSHAKE_DEADLINE_MS = 30000,
    MAX_HANDSHAKE = 32 << 10,
};

struct visitor {
    int fd;
    size_t awaited;
    struct loop_event *readable, *deadline;
};

static void visitor_destroy(void *context)
{
    struct visitor *visitor = context;
    loop_event_destroy(visitor->readable);
    loop_event_destroy(visitor->deadline);
    fd_close(&visitor->fd);
    free(visitor);
}

/* The socket counts as readable only when it holds this much, or has ended. */
static void await_bytes(struct visitor *visitor, size_t count)
{
    visitor->awaited = count;
    setsockopt(visitor->fd, SOL_SOCKET, SO_RCVLOWAT, &(int){(int)count}, sizeof(int));
}

static void admit(void *context)
{
    struct visitor *visitor = context;
    await_bytes(visitor, 1);
    setsockopt(visitor->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    internals_admit(visitor->fd);
    visitor->fd = -1;
    visitor_destroy(visitor);
}

static void on_jobs_synced(void *context, struct frame *answer)
{
    after_libpmix(admit, context);
}

static void on_readable(void *context)
{
    static char start[MAX_HANDSHAKE];
    struct visitor *visitor = context;
    ssize_t length = recv(visitor->fd, start, sizeof start, MSG_PEEK);
    size_t size = length < (ssize_t)visitor->awaited ? SIZE_MAX : handshake_size(start, length);
    bool whole = size <= MAX_HANDSHAKE && size <= (size_t)length;
    if (size > MAX_HANDSHAKE || (whole && !handshake_is_sound(start, size))) {
        visitor_destroy(visitor);
    } else if (!whole) {
        await_bytes(visitor, size);
    } else {
        loop_event_enable(visitor->readable, false);
        loop_event_enable(visitor->deadline, false);
        uplink_ask(LOCAL(PORT_NODE), PB(sync_jobs), NULL, on_jobs_synced, visitor);
    }
}

static void on_accepted(void *context, int fd)
{
    static bool kernel_tells;
    enum peer peer = peer_identify(fd);
    kernel_tells |= peer == PEER_OWN_USER;
    /* Left to itself, a rank of Open MPI that is turned away would go on as a job of one. */
    if (peer == PEER_UNKNOWN && !kernel_tells)
        die("it cannot tell which user connects; allow NETLINK_SOCK_DIAG, or reading "
            "/proc/net/tcp");
    if (peer != PEER_OWN_USER) {
        close(fd);
        return;
    }
    struct visitor *visitor = NEW(struct visitor);
    *visitor = (struct visitor){.fd = fd,
                                .awaited = 1,
                                .readable = loop_watch_fd(fd, EV_READ, on_readable, visitor),
                                .deadline = loop_timer(visitor_destroy, visitor)};
    loop_event_enable(visitor->readable, true);
    loop_event_after(visitor->deadline, HANDSHAKE_DEADLINE_MS);
}

void gate_open(void)
{
    fd_set_nonblocking(HELPER_LISTENER_FD);
    listener_open(HELPER_LISTENER_FD, on_accepted, NULL);
}
