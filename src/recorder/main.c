/* brood-recorder: writes the files of `brood submit` for the daemon that starts it.
 *
 * It is a process of its own because a daemon's children inherit its descriptors, and merely
 * closing one of a file on a stalled file system would hold every new rank up. It ends on Shutdown,
 * or when its link closes. */
#include <unistd.h>

#include "base/loop.h"
#include "link/helper.h"
#include "recorder/recorder.h"

static struct link *daemon_link;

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
    link_pause(daemon_link);
    recorders_finish(leave);
}

static void on_closed(void *context, const char *reason)
{
    link_destroy(daemon_link);
    recorders_finish(leave);
}

int main(void)
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    memory_keep_large_blocks();
    loop_init(LOOP_MANY_DESCRIPTORS);
    daemon_link = link_create(stream_from_fds(HELPER_LINK_FD, HELPER_LINK_FD), &handlers, NULL);
    recorders_init(daemon_link);
    loop_run();
}
