/* The router of the head's daemon, with daemon 33 below daemon 1. */
#include "tree/router.h"

#include "../head/fake_loop.h"
#include "fake_links.h"
#include "tree/root.h"
#include "tree/self.h"
#include "unit.h"

static unsigned failures, losses;

static void take_as_head(void *context, struct frame *frame)
{
    losses += frame->envelope->body_case == ENVELOPE__BODY_LOST;
}

static void on_reply(void *context, struct frame *frame)
{
    failures += frame_is_error(frame, &(struct error){0});
}

static void say_hello(struct root *root, struct link *link, uint32_t daemon, uint32_t parent)
{
    struct frame *frame = frame_from_message(&(struct message){
        {daemon, PORT_TREE}, HEAD, .body = PB(hello, .parent = parent), .sequence = parent != 0});
    root_take(root, link, frame);
    frame_release(frame);
}

static void ask(struct endpoint *head, uint32_t daemon)
{
    endpoint_request(head, (struct address){daemon, PORT_NODE},
                     (struct request){PB(inspect), NULL, on_reply});
    pass_time(0);
}

static void a_request_fails_when_its_daemon_is_lost_and_not_while_that_may_come_back(void **state)
{
    static Dvm dvm = DVM__INIT;
    dvm.link_timeout_ms = 60000;
    self.dvm = &dvm;
    struct root *root = router_open_root(NULL);
    struct endpoint *head = endpoint_create(HEAD, router_transport, take_as_head, NULL);
    port_open_endpoint(PORT_HEAD, head);
    struct link *link = create_links(HEAD_DAEMON, 1);
    say_hello(root, link, 1, HEAD_DAEMON);
    say_hello(root, link, 33, 1);
    ask(head, 1);
    ask(head, 33);
    root_take_lost(root, HEAD_DAEMON, PB(lost, .daemon = 1, .reason = "killed"));
    ask(head, 33);
    assert_true(failures == 1 && losses == 1);
    pass_time(dvm.link_timeout_ms);
    assert_true(failures == 3 && losses == 2);
    ask(head, 33);
    ask(head, 34);
    assert_int_equal(failures, 5);
    endpoint_destroy(head);
    destroy_links();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_fails_when_its_daemon_is_lost_and_not_while_that_may_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
