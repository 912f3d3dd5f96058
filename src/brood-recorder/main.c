/* brood-recorder: writes the files of `brood submit` for the daemon that starts it.
 *
 * It is a process of its own because a daemon's children inherit its descriptors, and merely
 * closing one of a file on a stalled file system would hold every new rank up. It ends on Shutdown,
 * or when its link closes. */
#include <unistd.h>

#include "base/loop.h"
#include "brood-recorder/recorder.h"
#include "link/daemon_link.h"
#include "link/helper.h"

static struct daemon_link to_daemon;

/* Without waiting for a thread that is stuck. */
static _Noreturn void leave(void)
{
    _exit(0);
}

static void on_frame(void *context, struct frame *frame)
{
    if (frame->envelope->body_case != ENVELOPE__BODY_SHUTDOWN) {
        recorders_take(frame);
        return;
    }
    link_pause(to_daemon.link);
    recorders_finish(leave);
}

static void on_closed(const char *reason)
{
    recorders_finish(leave);
}

int main(void)
{
    memory_keep_large_blocks();
    loop_init(LOOP_MANY_DESCRIPTORS);
    daemon_link_open(&to_daemon, stream_from_fds(HELPER_LINK_FD, HELPER_LINK_FD), on_frame,
                     on_closed);
    recorders_init(to_daemon.endpoint);
    loop_run();
}
