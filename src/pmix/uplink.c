#include "pmix/uplink.h"

#include <unistd.h>

#include "base/containers.h"
#include "link/helper.h"
#include "link/link.h"
#include "pmix/internals.h"

enum {
    /* For what the head adds before it passes a message on, such as a spawn's environment. */
    MARGIN = 16 << 20,
    LARGEST_BODY = MAX_ENVELOPE_SIZE - MARGIN,
    LARGEST_BULK = MAX_BULK_SIZE - MARGIN,
};

struct question {
    uint64_t key; /* the tag */
    answer_handler *handler;
    void *context;
};

const PmixSetup *setup;

static struct {
    struct link *link; /* NULL once it has closed */
    bool (*receive)(struct frame *frame);
    void (*closed)(void);
    struct question *open;
    uint64_t last_tag;
} uplink;

void uplink_read_setup(void)
{
    setup = helper_await_setup(ENVELOPE__BODY_PMIX_SETUP)->pmix_setup;
}

static void on_frame(void *context, struct frame *frame)
{
    if (uplink.receive(frame))
        return;
    struct question *found = hmgetp_null(uplink.open, frame->letter.tag);
    if (!found)
        return;
    struct question question = *found;
    uplink_abandon(question.key);
    question.handler(question.context, frame);
}

static void on_closed(void *context, const char *reason)
{
    link_destroy(uplink.link);
    uplink.link = NULL;
    uplink.closed();
}

void uplink_start(bool (*receive)(struct frame *frame), void (*closed)(void))
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    uplink.receive = receive;
    uplink.closed = closed;
    /* Answers to a helper that has crashed come to the same address. */
    uplink.last_tag = (uint64_t)getpid() << 32;
    uplink.link = link_create(stream_from_fds(HELPER_LINK_FD, HELPER_LINK_FD), &handlers, NULL);
}

bool uplink_carries(const void *body, size_t bulk_length, struct error *error)
{
    size_t limit = bulk_length > LARGEST_BULK ? LARGEST_BULK : LARGEST_BODY;
    return (bulk_length <= LARGEST_BULK &&
            (!body || protobuf_c_message_get_packed_size(body) <= LARGEST_BODY)) ||
           FAIL(error, STATUS_FAILURE, "its data exceed the limit of %zu MiB", limit >> 20);
}

static void post(struct address to, uint64_t tag, const void *body, struct blob *bulk)
{
    if (uplink.link)
        link_send(uplink.link, &(struct letter){.to = to, .tag = tag, .body = body, .bulk = bulk});
}

void uplink_tell(struct address to, const void *body, struct blob *bulk)
{
    struct error error;
    if (uplink_carries(body, blob_length(bulk), &error))
        post(to, 0, body, bulk);
}

static void take_refusal(void *refusal)
{
    on_frame(NULL, refusal);
    frame_release(refusal);
}

uint64_t uplink_ask(struct address to, const void *body, struct blob *bulk, answer_handler *handler,
                    void *context)
{
    struct question question = {++uplink.last_tag, handler, context};
    hmputs(uplink.open, question);
    struct error error;
    if (uplink_carries(body, blob_length(bulk), &error)) {
        post(to, question.key, body, bulk);
    } else {
        struct letter refusal = {.tag = question.key,
                                 .body = PB(reply, .status = STATUS_FAILURE, .text = error.text)};
        after_libpmix(take_refusal, frame_from_letter(&refusal));
    }
    return question.key;
}

void uplink_abandon(uint64_t tag)
{
    (void)hmdel(uplink.open, tag);
}

void uplink_answer(const struct frame *request, const void *body, struct blob *bulk)
{
    struct error error;
    if (uplink_carries(body, blob_length(bulk), &error))
        post(request->letter.from, request->letter.tag, body, bulk);
    else
        post(request->letter.from, request->letter.tag,
             PB(reply, .status = STATUS_FAILURE, .text = error.text), NULL);
}

uint32_t answer_failure(const struct frame *answer)
{
    struct error error;
    return frame_is_refusal(answer, &error) ? (uint32_t)error.status : 0;
}
