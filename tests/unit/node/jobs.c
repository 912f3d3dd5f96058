/* A node by itself: the test plays the head, and the ranks are real. */
#include <signal.h>
#include <string.h>

#include "base/containers.h"
#include "model/placement.h"
#include "node/node.h"
#include "process/child.h"
#include "process/scratch.h"
#include "unit.h"

static struct node *node;
static char *output;
static struct frame *failure;

static void take_as_head(void *context, const struct message *message)
{
    struct frame *frame = frame_from_message(message);
    if (frame->envelope->body_case == ENVELOPE__BODY_OUTPUT && message->payload)
        text_append(&output, "%.*s", (int)message->payload->length, message->payload->data);
    else if (frame->envelope->body_case == ENVELOPE__BODY_RANK_FAILED)
        failure = frame_hold(frame);
    else if (frame->envelope->body_case == ENVELOPE__BODY_FINISHED)
        loop_stop();
    frame_release(frame);
}

static void deliver(const void *body)
{
    struct frame *frame = frame_from_message(&(struct message){HEAD, .body = body});
    endpoint_deliver(node_endpoint(node, PORT_NODE), frame);
    frame_release(frame);
}

static void launch(uint32_t ranks, char **argv, size_t count)
{
    struct arena arena = {0};
    App *app = PB(app, .argv = argv, .n_argv = count, .count = ranks);
    JobSpec *spec =
        PB(job_spec, .apps = &app, .n_apps = 1, .mapping = PB(mapping, .bind_to = LEVEL__NONE),
           .context = PB(context), .cwd = "/", .stdin_to = STDIN_TO__NOBODY);
    struct host_resources host = {
        "here", .daemon = 1, .slots = ranks, .free = ranks,
        .shape = PB(shape, .threads = 1, .cores = 1, .numas = 1, .packages = 1)};
    Layout *layout;
    struct error error;
    assert_int_equal(place_job(&arena, spec, &host, 1, PLACE_NOW, &layout, &error), PLACED);
    deliver(PB(launch, .job = 1, .spec = spec, .layout = layout, .credit = 1 << 20));
    arena_clear(&arena);
}

static void ranks_run_and_the_first_failure_is_reported(void **state)
{
    launch(2, (char *[]){"sh", "-c", "[ $BROOD_RANK = 0 ] || { echo $BROOD_HOST; exit 3; }"}, 3);
    loop_run();
    assert_string_equal(output, "here\n");
    assert_int_equal(failure->envelope->rank_failed->rank, 1);
    assert_int_equal(failure->envelope->rank_failed->code, 3);
}

static void a_missing_program_fails_its_first_rank(void **state)
{
    launch(9, (char *[]){"/missing"}, 1);
    loop_run();
    assert_int_equal(failure->envelope->rank_failed->rank, 0);
    assert_int_equal(failure->envelope->rank_failed->code, STATUS_NOT_FOUND);
}

static void a_kill_right_after_the_launch_ends_the_job(void **state)
{
    launch(9, (char *[]){"sleep", "1000"}, 2);
    deliver(PB(kill, .job = 1, .signal = SIGTERM));
    loop_run();
    assert_int_equal(failure->envelope->rank_failed->code, SIGTERM);
}

static sigset_t ready_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    return set;
}

static void end_grace(void *unused)
{
    deliver(PB(kill, .job = 1, .signal = SIGKILL));
}

static void a_rank_stopped_and_ended_while_it_starts_runs_its_handler(void **state)
{
    /* After a first job the node needs no loop to start a rank, only to learn that it has. */
    launch(1, (char *[]){"true"}, 1);
    loop_run();
    char script[] = "trap 'sleep 0.2; exit 7' TERM; kill -USR1 $PPID; while :; do :; done";
    launch(1, (char *[]){"sh", "-c", script}, 3);
    sigset_t ready = ready_signal();
    assert_int_equal(sigtimedwait(&ready, NULL, &(struct timespec){.tv_sec = 30}), SIGUSR1);
    deliver(PB(kill, .job = 1, .signal = SIGSTOP));
    deliver(PB(kill, .job = 1, .signal = SIGTERM));
    struct loop_event *grace = loop_timer(end_grace, NULL);
    loop_event_after(grace, 10000);
    loop_run();
    loop_event_destroy(grace);
    assert_int_equal(failure->envelope->rank_failed->code, 7);
}

static int begin(void **state)
{
    static Dvm dvm = DVM__INIT;
    static int pmi_fd;
    struct error error;
    pmi_fd = pmi_fd ? pmi_fd : node_reserve_descriptor();
    node = node_create(&(struct self){&dvm, 1, "here", .open_files = 1024}, pmi_fd,
                       (struct transport){take_as_head}, &error);
    return !node;
}

static int end(void **state)
{
    node_destroy(node);
    frame_release(failure);
    failure = NULL;
    arrfree(output);
    return 0;
}

static void on_child(int signal)
{
    children_reap();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(ranks_run_and_the_first_failure_is_reported, begin, end),
        cmocka_unit_test_setup_teardown(a_missing_program_fails_its_first_rank, begin, end),
        cmocka_unit_test_setup_teardown(a_kill_right_after_the_launch_ends_the_job, begin, end),
        cmocka_unit_test_setup_teardown(a_rank_stopped_and_ended_while_it_starts_runs_its_handler,
                                        begin, end),
    };
    sigset_t ready = ready_signal();
    sigprocmask(SIG_BLOCK, &ready, NULL);
    loop_init(LOOP_MANY_DESCRIPTORS);
    loop_catch_signals((const int[]){SIGCHLD, 0}, on_child);
    scratch_choose(NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    scratch_remove();
    return failed;
}
