/* The heartbeat. At each beat a daemon sends Ping on the links that have been idle, and counts any
 * byte that arrives as a sign of life. A neighbour that stays silent for the link's timeout is
 * lost. */
#include "base/containers.h"
#include "tree/neighbour.h"
#include "tree/self.h"

enum {
    BEATS_PER_TIMEOUT = 20,
    BEATS_BETWEEN_PINGS = 2,
    /* sshd and firewalls may be set to cut a session that is idle. */
    SHELL_PING_MS = 1000,
};

static struct loop_event *beat, *shell_ping;

/* Beats are counted, not seconds, so that a daemon that was itself stalled loses no neighbour. */
static void check_heartbeat(struct neighbour *neighbour)
{
    uint64_t in = link_bytes_in(neighbour->link), out = link_bytes_out(neighbour->link);
    neighbour->silent_beats = in == neighbour->bytes_in_then ? neighbour->silent_beats + 1 : 0;
    if (neighbour->silent_beats >= BEATS_PER_TIMEOUT) {
        char *reason = xprintf("its link was silent for %g s", self.dvm->link_timeout_ms / 1000.0);
        neighbour_lose(neighbour, reason);
        free(reason);
        return;
    }
    if (out == neighbour->bytes_out_then)
        neighbour_send(neighbour, PB(ping));
    neighbour->bytes_in_then = in;
    neighbour->bytes_out_then = out;
}

bool heartbeat_is_late(const struct neighbour *neighbour)
{
    return neighbour->silent_beats > BEATS_BETWEEN_PINGS;
}

static void await_beat(void)
{
    loop_event_after(beat, self.dvm->link_timeout_ms / BEATS_PER_TIMEOUT + 1);
}

static void on_beat(void *context)
{
    await_beat();
    for (ptrdiff_t i = arrlen(neighbours_all()) - 1; i >= 0 && !tree_is_leaving(); i--) {
        struct neighbour *neighbour = neighbours_all()[i];
        if (neighbour->up && neighbour->link)
            check_heartbeat(neighbour);
    }
}

static void ping_remote_shells(void *context)
{
    loop_event_after(shell_ping, SHELL_PING_MS);
    FOR_EACH (neighbour, neighbours_all())
        if ((*neighbour)->up && (*neighbour)->link && (*neighbour)->process)
            link_keep_first_stream_busy((*neighbour)->link);
}

void heartbeat_keep_shells_busy(void)
{
    if (shell_ping)
        return;
    shell_ping = loop_timer(ping_remote_shells, NULL);
    loop_event_after(shell_ping, SHELL_PING_MS);
}

void heartbeat_start(void)
{
    if (beat)
        return;
    beat = loop_timer(on_beat, NULL);
    await_beat();
}
