/* The router of daemon 1, between the head and daemon 33. */
#include <signal.h>
#include <sys/socket.h>

#include "base/containers.h"
#include "base/loop.h"
#include "tree/router.h"
#include "tree/self.h"
#include "unit.h"

static uint64_t failed_tags;

static void take_as_head(void *context, struct frame *frame)
{
    struct error error;
    assert_true(frame_is_error(frame, &error));
    failed_tags |= frame->message.tag;
    if (failed_tags == 3)
        loop_stop();
}

static void on_closed(void *context, const char *reason)
{
}

static void on_timeout(void *context)
{
    loop_stop();
}

static void create_links(struct link *ends[2])
{
    static const struct link_handlers handlers = {take_as_head, on_closed};
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    for (int i = 0; i < 2; i++)
        ends[i] = link_create(stream_from_fds(fds[i], fds[i]), &handlers, NULL);
}

static void forward_request(uint64_t tag)
{
    struct frame *frame =
        frame_from_message(&(struct message){HEAD, {33, PORT_NODE}, tag, PB(sync_jobs)});
    router_forward(frame);
    frame_release(frame);
}

static void requests_from_above_fail_before_and_after_a_child_is_lost(void **state)
{
    struct link *up[2], *down[2];
    create_links(up);
    create_links(down);
    self.daemon = 1;
    router_set_parent(up[0]);
    router_set_route(33, down[0]);
    forward_request(1);
    uint32_t *lost = router_forget_link(down[0]);
    link_destroy(down[1]);
    link_destroy(down[0]);
    forward_request(2);
    struct loop_event *deadline = loop_timer(on_timeout, NULL);
    loop_event_after(deadline, 10000);
    loop_run();
    assert_int_equal(failed_tags, 3);
    loop_event_destroy(deadline);
    link_destroy(up[0]);
    link_destroy(up[1]);
    arrfree(lost);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_from_above_fail_before_and_after_a_child_is_lost),
    };
    signal(SIGPIPE, SIG_IGN);
    loop_init(LOOP_MANY_DESCRIPTORS);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
