#include "brood-pmix/uplink.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "link/daemon_link.h"
#include "link/helper.h"

const PmixSetup *setup;

struct endpoint *uplink;

void uplink_read_setup(void)
{
    setup = helper_await_setup(ENVELOPE__BODY_PMIX_SETUP)->pmix_setup;
}

void uplink_start(frame_handler *receive, void (*closed)(const char *reason))
{
    static struct daemon_link to_daemon;
    daemon_link_open(&to_daemon, stream_from_fds(HELPER_LINK_FD, HELPER_LINK_FD), receive, closed);
    uplink = to_daemon.endpoint;
}

void uplink_fail(const char *reason)
{
    say("%s", reason);
    shutdown(HELPER_LINK_FD, SHUT_WR);
    poll(&(struct pollfd){.fd = HELPER_LINK_FD}, 1, -1);
    _exit(STATUS_RUNTIME);
}

uint64_t uplink_request(struct address to, const void *body, struct blob *payload,
                        frame_handler *handler, void *context)
{
    return endpoint_request(uplink, to, (struct request){body, payload, handler, context});
}

uint32_t reply_failure(const struct frame *reply)
{
    struct error error;
    return frame_is_error(reply, &error) ? (uint32_t)error.status : 0;
}
