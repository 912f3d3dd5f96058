/* Counts the frames on the head's links for one job on every host of a small and a large tree. The
 * head, its root and the branches are the real ones, and the test plays the nodes. No time passes
 * unless it says so, and so no report may have waited for a timeout. */
#include <string.h>

#include "../tree/fake_links.h"
#include "fake_loop.h"
#include "head/head.h"
#include "tree/branch.h"
#include "tree/root.h"
#include "unit.h"

enum {
    FAN_OUT = 4,
    /* Launch, two FenceDones, two Inspects for the listing and two for the abort, Kill, Forget. */
    FRAMES_DOWN = 9,
    /* The replies to these, with the first abort in place of one to Forget. */
    FRAMES_UP = 9,
};

static const struct address command = {HEAD_DAEMON, FIRST_CLIENT_PORT};

static struct {
    uint64_t seed;
    uint32_t hosts;
    struct head *head;
    struct root *root;
    struct branch **branches; /* none for the head's own host */
    struct link *inbox;       /* between the parts of the head's daemon */
    size_t frames_up, frames_down;
    uint32_t fences_done, ranks_listed, status;
} world;

static void send_from(uint32_t daemon, struct message message)
{
    message.from.daemon = daemon;
    message.to = HEAD;
    if (daemon)
        branch_send(world.branches[daemon], &message);
    else
        link_send(world.inbox, &message);
}

static void report(uint32_t daemon, const void *body)
{
    send_from(daemon, (struct message){.from.port = PORT_NODE, .body = body});
}

static void enter_fence(uint32_t daemon, char *key, Proc **members, size_t count)
{
    struct blob *data = blob_copy(&daemon, sizeof daemon);
    send_from(daemon, (struct message){
                          .from.port = PORT_PMIX,
                          .body = PB(fence, .key = key, .members = members, .n_members = count),
                          .payload = data});
    blob_release(data);
}

static void check_fence_data(const struct blob *data)
{
    assert_int_equal(data->length, world.hosts * sizeof(uint32_t));
    uint32_t *daemons = memcpy(xrealloc(NULL, data->length), data->data, data->length);
    numbers_sort(daemons, world.hosts);
    for (uint32_t daemon = 0; daemon < world.hosts; daemon++)
        assert_int_equal(daemons[daemon], daemon);
    free(daemons);
}

static void reply_to_inspect(uint32_t daemon, const struct message *request)
{
    RankInfo *rank = PB(rank_info, .job = 1, .rank = daemon, .pid = 1000 + daemon);
    bool is_node = request->to.port == PORT_NODE;
    send_from(daemon, (struct message){.from = request->to,
                                       .tag = request->tag,
                                       .body = PB(inspection, .ranks = &rank, .n_ranks = is_node)});
}

static void take_at_node(void *context, struct frame *frame)
{
    uint32_t daemon = frame->message.to.daemon;
    Envelope__BodyCase kind = frame->envelope->body_case;
    if (kind == ENVELOPE__BODY_LAUNCH) {
        Proc *all = PB(proc, .job = 1, .rank = EVERY_RANK);
        report(daemon, PB(launched, .job = 1));
        report(daemon, PB(milestone, .job = 1, .called_init = true));
        enter_fence(daemon, "whole", &all, 1);
    } else if (kind == ENVELOPE__BODY_FENCE_DONE) {
        if (daemon == world.hosts - 1)
            check_fence_data(frame->message.payload);
        world.fences_done++;
    } else if (kind == ENVELOPE__BODY_INSPECT) {
        reply_to_inspect(daemon, &frame->message);
    } else if (kind == ENVELOPE__BODY_KILL) {
        report(daemon, PB(finished, .job = 1, .known_to_pmix = true));
    }
}

static void take_at_command(const Envelope *envelope)
{
    if (envelope->body_case == ENVELOPE__BODY_ENDED)
        world.status = envelope->ended->status;
    if (envelope->body_case != ENVELOPE__BODY_JOB_LIST)
        return;
    const JobInfo *job = envelope->job_list->jobs[0];
    for (uint32_t rank = 0; rank < job->n_ranks; rank++)
        world.ranks_listed += job->ranks[rank]->pid == 1000 + rank;
}

static void say_hello(const StartDaemon *start)
{
    uint32_t daemon = start->daemon;
    Shape *shape = PB(shape, .threads = 1, .cores = 1, .numas = 1, .packages = 1);
    world.branches[daemon] = branch_create(daemon, start->parent, take_at_node, NULL);
    branch_set_parent(world.branches[daemon], create_links(daemon, start->parent));
    send_from(daemon, (struct message){.body = PB(hello, .shape = shape, .parent = start->parent)});
}

static void take_at_first_daemon(void *context, struct frame *frame)
{
    uint32_t port = frame->message.to.port;
    if (port == PORT_HEAD)
        endpoint_deliver(head_endpoint(world.head), frame);
    else if (port == PORT_TREE)
        say_hello(frame->envelope->start_daemon);
    else if (port == command.port)
        take_at_command(frame->envelope);
    else
        take_at_node(NULL, frame);
}

static void take_frame(struct link *link, struct frame *frame)
{
    world.frames_up += !link->daemon && link->peer->daemon;
    world.frames_down += link->daemon && !link->peer->daemon;
    if (link->daemon)
        branch_take(world.branches[link->daemon], link, frame);
    else if (link->peer->daemon)
        root_take(world.root, link, frame);
    else
        take_at_first_daemon(NULL, frame);
}

static void send_one(void *context, const struct message *message)
{
    if (message->to.daemon)
        root_send(world.root, message);
    else
        link_send(world.inbox, message);
}

/* Each of this test's multicasts is for all hosts. */
static void send_many(void *context, const struct message *message, const uint32_t *daemons,
                      size_t count)
{
    root_multicast(world.root, message, daemons, count);
    link_send(world.inbox, message);
}

static void settle(void)
{
    while (arrlen(busy_links))
        move_frame(random_below(&world.seed, (uint32_t)arrlen(busy_links)), take_frame);
}

static void ask_head(const void *body)
{
    link_send(world.inbox, &(struct message){command, HEAD, 1, body});
    settle();
}

static void run_job(struct arena *arena)
{
    char *argv[] = {"solver"};
    App *app = PB(app, .argv = argv, .n_argv = 1, .count = world.hosts);
    ask_head(PB(submit, .watcher = 1,
                .spec = PB(job_spec, .apps = &app, .n_apps = 1, .mapping = PB(mapping),
                           .context = PB(context, .grace_ms = 5000))));
    assert_int_equal(world.fences_done, world.hosts);

    Proc **ranks = ARENA_ARRAY(arena, Proc *, world.hosts);
    for (uint32_t rank = 0; rank < world.hosts; rank++)
        ranks[rank] = PB_IN(arena, proc, .job = 1, .rank = rank);
    for (uint32_t daemon = 0; daemon < world.hosts; daemon++)
        enter_fence(daemon, "rank by rank", ranks, world.hosts);
    settle();
    assert_int_equal(world.fences_done, 2 * world.hosts);

    ask_head(PB(list_jobs, .job = 1));
    assert_int_equal(world.ranks_listed, world.hosts);

    for (uint32_t daemon = 1; daemon < world.hosts; daemon++)
        report(daemon, PB(rank_failed, .job = 1, .rank = daemon, .cause = CAUSE__ABORTED, .code = 7,
                          .stage = STAGE__IN_PMIX));
    settle();
    pass_time(50); /* head/failures.c holds an abort back for so long */
    settle();
    assert_int_equal(world.status, 7);
}

static void count_frames(uint32_t hosts)
{
    struct arena arena = {0};
    DvmSpec *spec = PB(dvm_spec, .simulated = true);
    for (uint32_t i = 0; i < hosts; i++)
        PB_APPEND(&arena, spec, hosts,
                  PB_IN(&arena, host_slots, .name = arena_printf(&arena, "h%u", i), .slots = 1));
    const Dvm *dvm = PB(dvm, .unique = "test", .name = "", .fan_out = FAN_OUT);
    memset(&world, 0, sizeof world);
    world.hosts = hosts;
    world.branches = ARENA_ARRAY(&arena, struct branch *, hosts);
    world.inbox = create_links(HEAD_DAEMON, HEAD_DAEMON);
    world.root = root_create(dvm, (struct root_handlers){take_at_first_daemon});
    world.head = head_create(spec, dvm, (struct transport){send_one, send_many});
    settle();
    world.frames_up = world.frames_down = 0;
    run_job(&arena);
    assert_int_equal(world.frames_down, FRAMES_DOWN * FAN_OUT);
    assert_int_equal(world.frames_up, FRAMES_UP * FAN_OUT);
    head_destroy(world.head);
    root_destroy(world.root);
    for (uint32_t daemon = 1; daemon < hosts; daemon++)
        branch_destroy(world.branches[daemon]);
    destroy_links();
    arena_clear(&arena);
}

static void the_head_has_as_many_messages_with_700_hosts_as_with_21(void **state)
{
    count_frames(21);
    count_frames(700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_head_has_as_many_messages_with_700_hosts_as_with_21)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
