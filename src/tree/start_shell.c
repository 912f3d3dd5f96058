/* Starts one child through the remote shell, whose stdin and stdout become the link. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "process/remote_shell.h"
#include "tree/neighbour.h"
#include "tree/self.h"
#include "tree/tree.h"

enum {
    BYTES_PER_TURN = 4096
};

static void take_greeting(struct neighbour *child, const char *line)
{
    uint32_t version;
    if (!text_to_number(line + strlen(GREETING), UINT32_MAX, &version) ||
        version != FRAME_VERSION) {
        neighbour_lose(child, "it has another version of brood");
        return;
    }
    child->stage = "brood had started there, but its daemon was not ready";
    trigger_enable(child->greeting_readable, false);
    link_resume(child->link);
}

/* Reads byte by byte, so as to take nothing of the frames that follow. */
static void read_greeting(void *context)
{
    struct neighbour *child = context;
    for (int i = 0; i < BYTES_PER_TURN; i++) {
        char byte;
        ssize_t count = read(child->greeting_fd, &byte, 1);
        if (count < 0 && errno == EAGAIN)
            return;
        if (count <= 0) {
            trigger_enable(child->greeting_readable, false);
            link_resume(child->link); /* which finds the end too */
            return;
        }
        child->stage = "the login had worked, but brood had not started";
        if (byte != '\n') {
            if (arrlen(child->greeting_line) < BYTES_PER_TURN)
                arrput(child->greeting_line, byte);
            continue;
        }
        arrput(child->greeting_line, '\0');
        if (text_starts_with(child->greeting_line, GREETING)) {
            take_greeting(child, child->greeting_line);
            return;
        }
        carrier_overhear(child->carrier, child->greeting_line, arrlenu(child->greeting_line));
        arrfree(child->greeting_line);
    }
}

void tree_start_child(const StartDaemon *start)
{
    const Dvm *dvm = self.dvm;
    const char *command[] = {dvm->program, "daemon", NULL};
    struct arena arena = {0};
    char **argv = dvm->simulated
                      ? (char **)command
                      : remote_shell_argv(&arena, dvm->rsh, dvm->n_rsh, start->host, command);
    struct neighbour *child =
        neighbour_add_child(start->daemon, "the remote shell had not started brood");
    struct error error;
    int input;
    child->carrier = carrier_start(argv, true, &input, &child->greeting_fd, neighbour_carrier_ended,
                                   child, &error);
    arena_clear(&arena);
    if (!child->carrier) {
        error_prefix(&error, "cannot run the remote shell");
        neighbour_lose(child, error.text);
        return;
    }
    neighbour_connect(child, stream_from_fds(child->greeting_fd, input));
    link_pause(child->link);
    link_send(child->link,
              &(struct letter){.body = PB(welcome, .dvm = (Dvm *)dvm, .daemon = start->daemon,
                                          .host = start->host, .parent_host = (char *)self.host)});
    link_flush(child->link);
    child->greeting_readable = trigger_on_fd(child->greeting_fd, EV_READ, read_greeting, child);
    trigger_enable(child->greeting_readable, true);
}
