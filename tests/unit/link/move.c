/* A link that moves to another stream loses nothing and keeps its order, whoever moves first. */
#include <sys/socket.h>

#include "base/loop.h"
#include "link/link.h"
#include "unit.h"

enum {
    MESSAGES = 300
};

struct side {
    struct link *link, *fresh;
    uint32_t sent, received, move_at;
    uint64_t seed;
    struct loop_event *step;
};

static struct side sides[2];

static void on_frame(void *context, struct frame *frame)
{
    struct side *side = context;
    assert_int_equal(frame->message.tag, side->received++);
    if (sides[0].received == MESSAGES && sides[1].received == MESSAGES)
        loop_stop();
}

static void on_closed(void *context, const char *reason)
{
    fail_msg("%s", reason);
}

static void step(void *context)
{
    struct side *side = context;
    if (side->sent == side->move_at)
        link_move(side->link, side->fresh);
    struct blob *payload = blob_create(random_below(&side->seed, 100000));
    link_send(side->link,
              &(struct message){.tag = side->sent++, .body = PB(ping), .payload = payload});
    blob_release(payload);
    if (side->sent < MESSAGES)
        loop_event_after(side->step, 0);
}

static void set_up_sides(uint64_t seed)
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    int old[2], new[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, old), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, new), 0);
    for (int i = 0; i < 2; i++) {
        struct side *side = &sides[i];
        *side =
            (struct side){link_create(stream_from_fds(old[i], old[i]), &handlers, side),
                          link_create(stream_from_fds(new[i], new[i]), &handlers, side),
                          .move_at = random_below(&seed, MESSAGES), .step = loop_timer(step, side)};
        side->seed = seed;
        link_pause(side->fresh);
        loop_event_after(side->step, 0);
    }
}

static void test_order_is_kept(void **state)
{
    loop_init(LOOP_MANY_DESCRIPTORS);
    for (uint64_t seed = 1; seed <= 10; seed++) {
        set_up_sides(seed);
        loop_run();
        for (int i = 0; i < 2; i++) {
            assert_int_equal(sides[i].received, MESSAGES);
            link_destroy(sides[i].link);
            loop_event_destroy(sides[i].step);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_order_is_kept)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
