/* All that one side of a relay sent before it closed reaches the other, however slowly that reads.
 */
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/loop.h"
#include "brood-tls/relays.h"
#include "link/link.h"
#include "unit.h"

enum {
    MESSAGES = 60,
    LONGEST_PAYLOAD = 200000,
};

static struct link *sender, *receiver;
static uint32_t received;
static uint64_t lengths_seed;
static bool relays_gone;

static void on_frame(void *context, struct frame *frame)
{
    const struct blob *payload = frame->message.payload;
    assert_int_equal(frame->message.tag, received);
    assert_int_equal(payload->length, 1 + random_below(&lengths_seed, LONGEST_PAYLOAD));
    assert_int_equal(payload->data[0], received);
    assert_memory_equal(payload->data, payload->data + 1, payload->length - 1);
    received++;
}

/* Only now does the receiver begin to read, so the relay holds all but a socket's worth. */
static void on_sender_done(void *context, const char *reason)
{
    link_destroy(sender);
    link_resume(receiver);
}

static void on_receiver_closed(void *context, const char *reason)
{
    link_destroy(receiver);
    loop_stop();
}

static void send_all(uint64_t seed)
{
    lengths_seed = seed;
    received = 0;
    for (int i = 0; i < MESSAGES; i++) {
        struct blob *payload = blob_create(1 + (size_t)random_below(&seed, LONGEST_PAYLOAD));
        memset(payload->data, i, payload->length);
        link_send(sender,
                  &(struct message){.tag = (uint64_t)i, .body = PB(ping), .payload = payload});
        blob_release(payload);
    }
    link_finish(sender);
}

static void pass_through(bool from_daemon, uint64_t seed)
{
    static const struct link_handlers sending = {on_frame, on_sender_done};
    static const struct link_handlers receiving = {on_frame, on_receiver_closed};
    int outer[2], inner[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, outer), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, inner), 0);
    relays_add(stream_from_fds(outer[0], outer[0]), stream_from_fds(inner[0], inner[0]));
    struct stream *peer = stream_from_fds(outer[1], outer[1]),
                  *daemon = stream_from_fds(inner[1], inner[1]);
    sender = link_create(from_daemon ? daemon : peer, &sending, NULL);
    receiver = link_create(from_daemon ? peer : daemon, &receiving, NULL);
    link_pause(receiver);
    send_all(seed);
    loop_run();
    assert_int_equal(received, MESSAGES);
}

static void note_gone(void)
{
    relays_gone = true;
}

static void test_nothing_is_lost_at_the_end(void **state)
{
    loop_init(LOOP_MANY_DESCRIPTORS);
    for (uint64_t seed = 1; seed <= 8; seed++)
        pass_through(seed % 2, seed);
    relays_end(note_gone);
    assert_true(relays_gone);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_nothing_is_lost_at_the_end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
