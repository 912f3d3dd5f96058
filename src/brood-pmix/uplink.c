#include "brood-pmix/uplink.h"

#include <unistd.h>

#include "link/daemon_link.h"
#include "link/helper.h"

const PmixSetup *setup;

static struct daemon_link uplink;

void uplink_read_setup(void)
{
    setup = helper_await_setup(ENVELOPE__BODY_PMIX_SETUP)->pmix_setup;
}

void uplink_start(frame_handler *receive, void (*closed)(const char *reason))
{
    daemon_link_open(&uplink, stream_from_fds(HELPER_LINK_FD, HELPER_LINK_FD), receive, closed);
}

void uplink_tell(struct address to, const void *body, struct blob *payload)
{
    endpoint_send(uplink.endpoint, to, body, payload);
}

uint64_t uplink_ask(struct address to, const void *body, struct blob *payload,
                    frame_handler *handler, void *context)
{
    return endpoint_request(uplink.endpoint, to, (struct request){body, payload, handler, context});
}

void uplink_abandon(uint64_t tag)
{
    endpoint_cancel(uplink.endpoint, tag);
}

void uplink_answer(const struct frame *request, const void *body, struct blob *payload)
{
    reply_with_payload(uplink.endpoint, request, body, payload);
}

uint32_t reply_failure(const struct frame *answer)
{
    struct error error;
    return frame_is_error(answer, &error) ? (uint32_t)error.status : 0;
}
