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
    LONGEST_LINE = 4096,
    READS_PER_TURN = 4096,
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

/* How many more bytes must come at least before the frames begin. */
static size_t bytes_before_frames(const struct neighbour *child)
{
    size_t shortest = strlen(GREETING "1\n"), held = arrlenu(child->greeting_line);
    return held < shortest ? shortest - held : 1;
}

/* Returns whether the byte ends the greeting. */
static bool take_byte(struct neighbour *child, char byte)
{
    if (byte != '\n') {
        if (arrlen(child->greeting_line) < LONGEST_LINE)
            arrput(child->greeting_line, byte);
        return false;
    }
    arrput(child->greeting_line, '\0');
    if (text_starts_with(child->greeting_line, GREETING))
        return true;
    carrier_overhear(child->carrier, child->greeting_line, arrlenu(child->greeting_line));
    arrfree(child->greeting_line);
    return false;
}

/* Reads in small steps, so as to take nothing of the frames that follow. */
static void read_greeting(void *context)
{
    struct neighbour *child = context;
    for (int step = 0; step < READS_PER_TURN; step++) {
        char bytes[sizeof GREETING + 1];
        ssize_t count = read(child->greeting_fd, bytes, bytes_before_frames(child));
        if (count < 0 && errno == EAGAIN)
            return;
        if (count <= 0) {
            trigger_enable(child->greeting_readable, false);
            link_resume(child->link); /* which finds the end too */
            return;
        }
        child->stage = "the login had worked, but brood had not started";
        for (ssize_t i = 0; i < count; i++) {
            if (take_byte(child, bytes[i])) {
                take_greeting(child, child->greeting_line);
                return;
            }
        }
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
