/* Requests and their replies. */
#include "link/endpoint.h"
#include "base/containers.h"
#include "base/loop.h"
#include "unit.h"

static struct endpoint *endpoint;
static struct frame **sent, **received;

static void keep_sent(void *context, const struct message *message)
{
    arrput(sent, frame_from_message(message));
}

static void keep_multicast(void *context, const struct message *message, const uint32_t *daemons,
                           size_t count)
{
    keep_sent(context, message);
}

static void keep_received(void *context, struct frame *frame)
{
    arrput(received, frame_hold(frame));
    loop_stop();
}

static int begin(void **state)
{
    endpoint =
        endpoint_create(HEAD, (struct transport){keep_sent, keep_multicast}, keep_received, NULL);
    return 0;
}

static int end(void **state)
{
    while (arrlen(sent))
        frame_release(arrpop(sent));
    while (arrlen(received))
        frame_release(arrpop(received));
    endpoint_destroy(endpoint);
    return 0;
}

static void arrive(uint64_t tag, const void *body)
{
    struct frame *frame = frame_from_message(&(struct message){.tag = tag, .body = body});
    endpoint_deliver(endpoint, frame);
    frame_release(frame);
}

static uint64_t ask(size_t count, struct blob *payload)
{
    return endpoint_request_each(endpoint, PORT_NODE, (uint32_t[]){1, 2}, count,
                                 (struct request){PB(inspect), payload, keep_received});
}

static void each_addressee_replies_once(void **state)
{
    uint64_t tag = ask(2, NULL);
    for (int i = 0; i < 3; i++)
        arrive(tag, PB(reply));
    assert_int_equal(arrlen(received), 2);
}

static void a_cancelled_request_gets_no_reply(void **state)
{
    uint64_t tag = ask(1, NULL);
    endpoint_cancel(endpoint, tag);
    arrive(tag, PB(reply));
    assert_int_equal(arrlen(received), 0);
}

static void open_requests_fail_with_their_link(void **state)
{
    arrive(ask(2, NULL), PB(reply));
    ask(1, NULL);
    endpoint_fail_all(endpoint, &(struct error){STATUS_RUNTIME, "gone"});
    assert_int_equal(arrlen(received), 3);
    assert_string_equal(received[1]->envelope->reply->text, "gone");
    assert_string_equal(received[2]->envelope->reply->text, "gone");
}

static void an_oversized_message_is_refused_at_the_sender(void **state)
{
    struct blob huge = {.length = MAX_PAYLOAD_SIZE};
    assert_false(endpoint_send(endpoint, HEAD, PB(notify), &huge));
    ask(1, &huge);
    loop_run();
    assert_int_equal(received[0]->envelope->reply->status, STATUS_RUNTIME);
    assert_int_equal(arrlen(sent), 0);

    arrive(7, PB(inspect));
    reply_with_payload(endpoint, received[1], PB(reply), &huge);
    assert_int_equal(sent[0]->envelope->reply->status, STATUS_RUNTIME);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_addressee_replies_once, begin, end),
        cmocka_unit_test_setup_teardown(a_cancelled_request_gets_no_reply, begin, end),
        cmocka_unit_test_setup_teardown(open_requests_fail_with_their_link, begin, end),
        cmocka_unit_test_setup_teardown(an_oversized_message_is_refused_at_the_sender, begin, end),
    };
    loop_init(LOOP_ANY_DESCRIPTOR);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
