#include "daemon/clients.h"

#include <unistd.h>

#include "base/containers.h"
#include "link/door.h"
#include "link/listener.h"
#include "link/peer.h"
#include "tree/router.h"
#include "tree/self.h"

struct client {
    uint32_t port;
    struct link *link;
    void (*gone)(void);
    LIST_ENTRY(client) peers;
};

static LIST_HEAD(, client) clients;
static struct listener *door;

static void on_frame(void *context, struct frame *frame)
{
    const struct client *client = context;
    uint32_t port = frame->letter.to.port;
    /* The other ports trust their senders to be parts of a daemon. */
    if (port == PORT_HEAD || port == PORT_TREE || port == PORT_RECORDER)
        router_forward_from(client->port, frame);
}

static void on_closed(void *context, const char *reason)
{
    struct client *client = context;
    LIST_REMOVE(client, peers);
    port_close(client->port);
    link_destroy(client->link);
    if (client->gone)
        client->gone();
    free(client);
}

void clients_add(struct stream *stream, void (*gone)(void))
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    struct client *client = NEW(struct client);
    *client = (struct client){port_unused(), link_create(stream, &handlers, client), gone};
    LIST_INSERT_HEAD(&clients, client, peers);
    port_open_link(client->port, client->link);
}

static void on_caller(int fd)
{
    if (peer_is_own_user(fd))
        clients_add(stream_from_fds(fd, fd), NULL);
    else
        close(fd);
}

bool clients_open_door(struct error *error)
{
    int fd = door_open(self.dvm->unique, self.dvm->name, self.daemon, error);
    if (fd >= 0)
        door = listener_create(fd, on_caller);
    return fd >= 0;
}

void clients_close_door(void)
{
    listener_destroy(door);
    door = NULL;
}

bool clients_part(const char *loss)
{
    for (struct client *client = LIST_FIRST(&clients); client; client = LIST_NEXT(client, peers)) {
        if (*loss)
            link_send(client->link, &(struct letter){.body = PB(shutdown, .loss = (char *)loss)});
        link_flush(client->link);
    }
    return !LIST_EMPTY(&clients);
}
