#include "brood-tls/handshakes.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/loop.h"
#include "brood-tls/stream.h"
#include "link/listener.h"

enum {
    /* A caller that has not proved the secret by then, or is pushed out by this many newer ones,
     * is dropped, so that others cannot use up our descriptors. */
    CALLER_TIMEOUT_MS = 20000,
    MAX_CALLERS = 512,
};

/* A connection whose handshake is under way. */
struct attempt {
    struct attempts *group;
    struct stream *stream;
    struct loop_event *readable, *writable, *deadline;
};

struct attempts {
    struct attempt **list;
    const char *secret;
    void (*done)(struct stream *stream);
};

static struct attempts incoming, outgoing;

static struct stream *remove_attempt(struct attempts *group, size_t index)
{
    struct attempt *attempt = group->list[index];
    struct stream *stream = attempt->stream;
    arrdel(group->list, index);
    loop_event_destroy(attempt->readable);
    loop_event_destroy(attempt->writable);
    loop_event_destroy(attempt->deadline);
    free(attempt);
    return stream;
}

static void drop_attempt(struct attempts *group, size_t index)
{
    struct stream *stream = remove_attempt(group, index);
    stream->close(stream);
}

static size_t index_of(const struct attempt *attempt)
{
    size_t index = 0;
    while (attempt->group->list[index] != attempt)
        index++;
    return index;
}

static void give_up(void *context)
{
    struct attempt *attempt = context;
    struct attempts *group = attempt->group;
    drop_attempt(group, index_of(attempt));
    if (group == &outgoing && !arrlen(outgoing.list))
        outgoing.done(NULL);
}

static void succeed(struct attempt *attempt)
{
    struct attempts *group = attempt->group;
    struct stream *stream = remove_attempt(group, index_of(attempt));
    while (group == &outgoing && arrlen(outgoing.list))
        drop_attempt(group, 0);
    group->done(stream);
}

static void advance(void *context)
{
    struct attempt *attempt = context;
    enum handshake state = tls_handshake(attempt->stream);
    loop_event_enable(attempt->readable, state == HANDSHAKE_WANTS_READ);
    loop_event_enable(attempt->writable, state == HANDSHAKE_WANTS_WRITE);
    if (state == HANDSHAKE_DONE)
        succeed(attempt);
    else if (state == HANDSHAKE_FAILED)
        give_up(attempt);
}

static void begin(struct attempts *group, int fd, uint32_t timeout_ms)
{
    struct stream *stream = tls_open(fd, group == &incoming, group->secret);
    if (!stream) {
        close(fd);
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct attempt *attempt = NEW(struct attempt);
    *attempt = (struct attempt){group, stream, loop_watch_fd(fd, EV_READ, advance, attempt),
                                loop_watch_fd(fd, EV_WRITE, advance, attempt),
                                loop_timer(give_up, attempt)};
    arrput(group->list, attempt);
    loop_event_enable(group == &incoming ? attempt->readable : attempt->writable, true);
    loop_event_after(attempt->deadline, timeout_ms);
}

static void on_caller(void *context, int fd)
{
    if (arrlen(incoming.list) == MAX_CALLERS)
        drop_attempt(&incoming, 0);
    begin(&incoming, fd, CALLER_TIMEOUT_MS);
}

void handshakes_accept(int listening_fd, const char *secret, void (*arrived)(struct stream *stream))
{
    incoming = (struct attempts){.secret = secret, .done = arrived};
    listener_open(listening_fd, on_caller, NULL);
}

static int start_connecting(const char *address, uint32_t port)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *target;
    char service[12];
    snprintf(service, sizeof service, "%u", port);
    if (getaddrinfo(address, service, &hints, &target) != 0)
        return -1;
    int fd = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, target->ai_addr, target->ai_addrlen) < 0 && errno != EINPROGRESS)
        fd_close(&fd);
    freeaddrinfo(target);
    return fd;
}

void handshakes_connect(const Contact *contact, const char *secret, uint32_t timeout_ms,
                        void (*done)(struct stream *stream))
{
    outgoing = (struct attempts){.secret = secret, .done = done};
    for (size_t i = 0; i < contact->n_addresses; i++) {
        int fd = start_connecting(contact->addresses[i], contact->port);
        if (fd >= 0)
            begin(&outgoing, fd, timeout_ms);
    }
    if (!arrlen(outgoing.list))
        done(NULL);
}
