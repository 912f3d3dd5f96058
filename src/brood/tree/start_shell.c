/* Starts one child through the remote shell, whose stdin and stdout become the link. The parent
 * writes a Welcome, and skips what the login prints up to the child's greeting (greeting.h). Frames
 * follow that, the first of them the child's Hello for the head. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "tree/agent.h"
#include "tree/greeting.h"
#include "tree/neighbour.h"
#include "tree/self.h"
#include "tree/tree.h"

enum {
    LONGEST_LINE = 4096,
    READS_AT_ONCE = 4096,
};

static void take_greeting(struct neighbour *child, const char *line)
{
    struct greeting greeting;
    if (!greeting_parse(line, &greeting) || !greeting.same_build) {
        neighbour_lose(child, ANOTHER_BUILD);
        return;
    }
    if (line[strlen(line) - 1] == '\r') {
        neighbour_lose(child, "the remote shell runs brood on a terminal, which garbles messages");
        return;
    }
    child->stage = DAEMON_NOT_READY;
    loop_event_enable(child->greeting_readable, false);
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
    agent_process_add_output(child->process, child->greeting_line, arrlenu(child->greeting_line));
    arrfree(child->greeting_line);
    return false;
}

/* Reads in small steps, so as to take nothing of the frames that follow. */
static void read_greeting(void *context)
{
    struct neighbour *child = context;
    for (int step = 0; step < READS_AT_ONCE; step++) {
        char bytes[sizeof GREETING + 1];
        ssize_t count = read(child->greeting_fd, bytes, bytes_before_frames(child));
        if (count < 0 && errno == EAGAIN)
            return;
        if (count <= 0) {
            loop_event_enable(child->greeting_readable, false);
            link_resume(child->link); /* which finds the end too */
            return;
        }
        agent_process_end_login(child->process);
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
    Agent agent = dvm->simulated ? AGENT__SAME_HOST : AGENT__REMOTE_SHELL;
    struct agent_request order = {.own = {dvm->rsh, dvm->n_rsh},
                                  .hosts = &start,
                                  .host_count = 1,
                                  .command = (char *[]){dvm->program, "daemon", NULL}};
    struct neighbour *child =
        neighbour_add_child(start->daemon, "the remote shell had not started brood");
    struct error error;
    int input;
    child->process = agent_start(agent, &order, &input, &child->greeting_fd, neighbour_agent_ended,
                                 child, &error);
    if (!child->process) {
        neighbour_lose(child, error.text);
        return;
    }
    neighbour_adopt(child, link_create(stream_from_fds(child->greeting_fd, input), NULL, NULL));
    link_pause(child->link);
    neighbour_welcome(child, start, agent);
    child->greeting_readable = loop_watch_fd(child->greeting_fd, EV_READ, read_greeting, child);
    loop_event_enable(child->greeting_readable, true);
    if (!dvm->simulated)
        heartbeat_keep_shells_busy();
}
