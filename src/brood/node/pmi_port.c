#include "node/pmi_port.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "link/listener.h"
#include "link/peer.h"
#include "node/jobs.h"
#include "pmi/server.h"

struct caller {
    struct pmi_port *port;
    int fd;
    struct loop_event *readable;
    char line[64];
    size_t length;
    LIST_ENTRY(caller) peers;
};

struct pmi_port {
    struct local_job *job;
    struct listener *listener;
    LIST_HEAD(, caller) callers;
};

static void drop(struct caller *caller)
{
    LIST_REMOVE(caller, peers);
    loop_event_destroy(caller->readable);
    if (caller->fd >= 0)
        close(caller->fd);
    free(caller);
}

static void admit(struct caller *caller)
{
    static const char greeting[] = "cmd=initack pmiid=";
    struct local_job *job = caller->port->job;
    const char *id = caller->line + strlen(greeting);
    uint32_t number;
    if (!text_starts_with(caller->line, greeting) || !text_take_number(&id, UINT32_MAX, &number))
        return;
    struct rank *rank = local_job_rank(job, number);
    if (!rank || rank->exited)
        return;
    dprintf(caller->fd, "cmd=initack\ncmd=set size=%u\ncmd=set rank=%u\ncmd=set debug=0\n",
            job->launch->layout->size, number);
    loop_event_enable(caller->readable, false);
    pmi_rank_connect(job->pmi, rank_local(rank), rank, caller->fd);
    caller->fd = -1;
}

static void read_initack(void *context)
{
    struct caller *caller = context;
    ssize_t count =
        read(caller->fd, caller->line + caller->length, sizeof caller->line - 1 - caller->length);
    if (count < 0 && errno == EAGAIN)
        return;
    caller->length += count > 0 ? (size_t)count : 0;
    bool is_whole = strchr(caller->line, '\n');
    if (is_whole)
        admit(caller);
    if (is_whole || count <= 0)
        drop(caller);
}

static void on_connection(void *context, int fd)
{
    struct pmi_port *port = context;
    if (!peer_is_own_user(fd)) {
        close(fd);
        return;
    }
    struct caller *caller = NEW(struct caller);
    *caller = (struct caller){port, fd, loop_watch_fd(fd, EV_READ, read_initack, caller)};
    LIST_INSERT_HEAD(&port->callers, caller, peers);
    loop_event_enable(caller->readable, true);
}

const char *pmi_port_open(struct local_job *job, struct error *error)
{
    uint16_t number;
    int fd = listener_open_loopback(&number);
    if (fd < 0) {
        error_set(error, STATUS_RUNTIME, "cannot open a port for PMI on 127.0.0.1: %m");
        return NULL;
    }
    struct pmi_port *port = job->pmi_port = NEW(struct pmi_port);
    port->job = job;
    port->listener = listener_open(fd, on_connection, port);
    return arena_printf(&job->arena, "127.0.0.1:%u", number);
}

char **pmi_port_environment(struct arena *arena, char *const *entries, const char *address,
                            const struct rank *rank)
{
    char **changed = ARENA_ARRAY(arena, char *, arrlenu(entries) + 2), **next = changed;
    for (; *entries; entries++)
        if (!text_starts_with(*entries, "PMI_FD="))
            *next++ = *entries;
    *next++ = arena_printf(arena, "PMI_PORT=%s", address);
    *next = arena_printf(arena, "PMI_ID=%u", rank->number);
    return changed;
}

void pmi_port_close(struct pmi_port *port)
{
    if (!port)
        return;
    for (struct caller *caller = LIST_FIRST(&port->callers), *next; caller; caller = next) {
        next = LIST_NEXT(caller, peers);
        drop(caller);
    }
    listener_destroy(port->listener);
    free(port);
}
