#include "brood-pmix/accept.h"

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

struct connection {
    int fd;
    size_t awaited;
    struct loop_event *readable, *deadline;
};

static void connection_destroy(void *context)
{
    struct connection *connection = context;
    loop_event_destroy(connection->readable);
    loop_event_destroy(connection->deadline);
    fd_close(&connection->fd);
    free(connection);
}

/* The socket counts as readable only when it holds this much, or has ended. */
static void await_bytes(struct connection *connection, size_t count)
{
    connection->awaited = count;
    setsockopt(connection->fd, SOL_SOCKET, SO_RCVLOWAT, &(int){(int)count}, sizeof(int));
}

static void hand_over(void *context)
{
    struct connection *connection = context;
    await_bytes(connection, 1);
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    internals_add_connection(connection->fd);
    connection->fd = -1;
    connection_destroy(connection);
}

static void on_jobs_synced(void *context, struct frame *reply)
{
    after_libpmix(hand_over, context);
}

static void on_readable(void *context)
{
    static char start[MAX_HANDSHAKE];
    struct connection *connection = context;
    ssize_t length = recv(connection->fd, start, sizeof start, MSG_PEEK);
    size_t size = length < (ssize_t)connection->awaited ? SIZE_MAX : handshake_size(start, length);
    bool whole = size <= MAX_HANDSHAKE && size <= (size_t)length;
    if (size > MAX_HANDSHAKE || (whole && !handshake_is_sound(start, size))) {
        connection_destroy(connection);
    } else if (!whole) {
        await_bytes(connection, size);
    } else {
        loop_event_enable(connection->readable, false);
        loop_event_enable(connection->deadline, false);
        uplink_request(LOCAL(PORT_NODE), PB(sync_jobs), NULL, on_jobs_synced, connection);
    }
}

static void on_accepted(void *context, int fd)
{
    static bool kernel_tells;
    enum peer peer = peer_identify(fd);
    kernel_tells |= peer == PEER_OWN_USER;
    /* Left to itself, a rank of Open MPI that is refused would go on as a job of one. */
    if (peer == PEER_UNKNOWN && !kernel_tells)
        uplink_fail("it cannot tell which user connects; allow NETLINK_SOCK_DIAG, or reading "
                    "/proc/net/tcp");
    if (peer != PEER_OWN_USER) {
        close(fd);
        return;
    }
    struct connection *connection = NEW(struct connection);
    *connection =
        (struct connection){.fd = fd,
                            .awaited = 1,
                            .readable = loop_watch_fd(fd, EV_READ, on_readable, connection),
                            .deadline = loop_timer(connection_destroy, connection)};
    loop_event_enable(connection->readable, true);
    loop_event_after(connection->deadline, HANDSHAKE_DEADLINE_MS);
}

void accept_start(void)
{
    fd_set_nonblocking(HELPER_LISTENER_FD);
    listener_open(HELPER_LISTENER_FD, on_accepted, NULL);
}
