/* brood-relay: holds commands for a daemon that has many, so that its own descriptors are left for
 * ranks.
 *
 * It accepts commands at the daemon's socket and gives each a port of its RelaySetup. Frames from a
 * command go to the daemon with that port as their sender, frames from the daemon go to the port
 * that they name, and Gone says that a command has closed. When it has used up its ports, or its
 * last command has gone, it stops accepting and says Leaving. It ends with its last command. */
#include <unistd.h>

#include "base/containers.h"
#include "base/loop.h"
#include "link/helper.h"
#include "link/link.h"
#include "link/listener.h"
#include "link/peer.h"

struct command {
    uint32_t port;
    struct link *link;
};

static struct {
    struct link *daemon;
    struct listener *listener;
    uint32_t next_port, ports_left;
    struct {
        uint32_t key;
        struct command *value;
    } * commands;
} relay;

static void stop_accepting(void)
{
    if (relay.listener)
        link_send(relay.daemon, &(struct message){.body = PB(leaving)});
    listener_destroy(relay.listener);
    relay.listener = NULL;
}

static void on_command_frame(void *context, struct frame *frame)
{
    const struct command *command = context;
    frame->message.from.port = command->port;
    link_send(relay.daemon, &frame->message);
}

static void on_command_closed(void *context, const char *reason)
{
    struct command *command = context;
    link_send(relay.daemon, &(struct message){.from.port = command->port, .body = PB(gone)});
    (void)hmdel(relay.commands, command->port);
    link_destroy(command->link);
    free(command);
    if (hmlen(relay.commands))
        return;
    stop_accepting();
    link_finish(relay.daemon);
}

static void on_caller(void *context, int fd)
{
    static const struct link_handlers handlers = {on_command_frame, on_command_closed};
    if (!peer_is_own_user(fd)) {
        close(fd);
        return;
    }
    struct command *command = NEW(struct command);
    *command = (struct command){relay.next_port++,
                                link_create(stream_from_fds(fd, fd), &handlers, command)};
    hmput(relay.commands, command->port, command);
    if (!--relay.ports_left)
        stop_accepting();
}

static void on_daemon_frame(void *context, struct frame *frame)
{
    const struct command *command = hmget(relay.commands, frame->message.to.port);
    if (command)
        link_send(command->link, &frame->message);
    else if (frame->envelope->body_case == ENVELOPE__BODY_SHUTDOWN)
        for (ptrdiff_t i = 0; i < hmlen(relay.commands); i++)
            link_send(relay.commands[i].value->link, &frame->message);
}

static void on_daemon_closed(void *context, const char *reason)
{
    for (ptrdiff_t i = 0; i < hmlen(relay.commands); i++)
        link_flush(relay.commands[i].value->link);
    _exit(0);
}

int main(void)
{
    static const struct link_handlers handlers = {on_daemon_frame, on_daemon_closed};
    const RelaySetup *setup = helper_await_setup(ENVELOPE__BODY_RELAY_SETUP)->relay_setup;
    relay.next_port = setup->first_port;
    relay.ports_left = setup->ports;
    memory_keep_large_blocks();
    loop_init(LOOP_MANY_DESCRIPTORS);
    relay.daemon = link_create(stream_from_fds(HELPER_LINK_FD, HELPER_LINK_FD), &handlers, NULL);
    relay.listener = listener_open(HELPER_LISTENER_FD, on_caller, NULL);
    loop_run();
}
