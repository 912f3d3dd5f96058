/* A root and its branches exchange messages of every urgency, while daemons are killed and links
 * break at random moments, with whatever they hold. The test plays neighbour.c and rejoin.c. */
#include <string.h>

#include "../head/fake_loop.h"
#include "fake_links.h"
#include "tree/branch.h"
#include "tree/root.h"
#include "unit.h"

enum {
    DAEMONS = 24,
    SEEDS = 300,
    STEPS = 1500,
    /* Less than the root waits for a daemon that lives. */
    TIME_FOR_FAULTS_MS = 1900,
};

struct daemon {
    uint32_t number, parent;
    struct branch *branch; /* NULL before its start and after its end */
    struct link *uplink;
    bool started, up, lost;
    /* Each message has its place among those in its direction as its payload. */
    uint32_t sent_up, taken_up, sent_down, taken_down;
};

static struct {
    uint64_t seed, tags;
    uint32_t fan_out, jobs;
    struct root *root;
    struct daemon daemons[DAEMONS];
    struct link **broken; /* ends whose daemon has yet to notice */
    uint32_t *multicasts; /* for each, the place that it has for each daemon */
} world;

static unsigned rejoins, merged_at_head;

static uint32_t pick(size_t bound)
{
    return random_below(&world.seed, (uint32_t)bound);
}

/* Some are large enough to call for an ack. */
static struct blob *payload_with(uint32_t number)
{
    struct blob *payload = blob_create(pick(30) ? sizeof number : 20000);
    memset(payload->data, 0, payload->length);
    memcpy(payload->data, &number, sizeof number);
    return payload;
}

static uint32_t number_in(const struct frame *frame)
{
    uint32_t number;
    memcpy(&number, frame->message.payload->data, sizeof number);
    return number;
}

static void send_up(struct daemon *daemon, uint64_t tag, const void *body)
{
    struct blob *payload = payload_with(daemon->sent_up++);
    branch_send(daemon->branch,
                &(struct message){{daemon->number, PORT_NODE}, HEAD, tag, body, payload});
    blob_release(payload);
}

static void take_at_daemon(void *context, struct frame *frame)
{
    struct daemon *daemon = context;
    assert_int_equal(frame->message.to.daemon, daemon->number);
    assert_int_equal(world.multicasts[number_in(frame) * DAEMONS + daemon->number],
                     daemon->taken_down++);
    if (frame->message.tag)
        send_up(daemon, frame->message.tag, PB(reply));
}

static void take_at_head(void *context, struct frame *frame)
{
    struct daemon *daemon = &world.daemons[frame->message.from.daemon];
    assert_false(daemon->lost);
    if (frame->envelope->body_case == ENVELOPE__BODY_HELLO) {
        assert_false(daemon->up);
        daemon->up = true;
    } else if (frame->envelope->body_case == ENVELOPE__BODY_REJOIN) {
        rejoins++;
    } else {
        assert_int_equal(number_in(frame), daemon->taken_up++);
    }
}

static void on_lost(void *context, uint32_t number, const char *reason)
{
    struct daemon *daemon = &world.daemons[number];
    assert_false(daemon->lost && daemon->up);
    assert_true(!daemon->branch || !daemon->up || daemon->parent == HEAD_DAEMON);
    daemon->lost = true;
}

static void take_frame(struct link *link, struct frame *frame)
{
    merged_at_head += !link->daemon && frame->envelope->body_case == ENVELOPE__BODY_MERGED;
    if (!link->daemon)
        root_take(world.root, link, frame);
    else if (frame->envelope->body_case != ENVELOPE__BODY_REJOIN)
        branch_take(world.daemons[link->daemon].branch, link, frame);
}

static void start(struct daemon *daemon)
{
    daemon->parent = (daemon->number - 1) / world.fan_out;
    const struct daemon *parent = &world.daemons[daemon->parent];
    if (daemon->parent && !(parent->branch && parent->up))
        return;
    daemon->started = true;
    daemon->branch = branch_create(daemon->number, daemon->parent, take_at_daemon, daemon);
    daemon->uplink = create_links(daemon->number, daemon->parent);
    branch_set_parent(daemon->branch, daemon->uplink);
    branch_send(daemon->branch, &(struct message){{daemon->number, PORT_TREE},
                                                  HEAD,
                                                  .body = PB(hello, .parent = daemon->parent)});
}

static void close_end(struct link *link)
{
    if (link->closed)
        return;
    link->closed = true;
    drop_incoming(link, 0);
    drop_incoming(link->peer, pick(4));
    arrput(world.broken, link->peer);
}

static void kill_daemon(struct daemon *daemon)
{
    branch_destroy(daemon->branch);
    daemon->branch = NULL;
    FOR_EACH (link, links)
        if ((*link)->daemon == daemon->number)
            close_end(*link);
}

static void rejoin(struct daemon *daemon)
{
    struct link *link = create_links(daemon->number, HEAD_DAEMON);
    struct frame *call =
        frame_from_message(&(struct message){{daemon->number}, HEAD, .body = PB(rejoin)});
    bool taken = daemon->parent != HEAD_DAEMON && root_rejoin(world.root, link->peer, call);
    frame_release(call);
    assert_true(taken || !daemon->up || daemon->parent == HEAD_DAEMON);
    if (!taken) {
        link->closed = link->peer->closed = true;
        kill_daemon(daemon);
        return;
    }
    daemon->parent = HEAD_DAEMON;
    daemon->uplink = link;
    branch_set_parent(daemon->branch, link);
    branch_resume(daemon->branch);
}

static void notice_end(struct link *link)
{
    struct daemon *daemon = &world.daemons[link->daemon];
    Lost *lost = PB(lost, .daemon = link->peer->daemon, .reason = "");
    if (link->closed)
        return;
    close_end(link);
    if (!link->daemon) {
        root_forget_link(world.root, lost->daemon, link);
        root_take_lost(world.root, HEAD_DAEMON, lost);
        return;
    }
    lost->below = branch_forget_link(daemon->branch, link);
    lost->n_below = arrlenu(lost->below);
    if (link == daemon->uplink)
        rejoin(daemon);
    else
        branch_send(daemon->branch,
                    &(struct message){{daemon->number, PORT_TREE}, HEAD, .body = lost});
    arrfree(lost->below);
}

static void notice_some_end(void)
{
    size_t index = pick(arrlenu(world.broken));
    struct link *link = world.broken[index];
    arrdelswap(world.broken, index);
    notice_end(link);
}

static void report(struct daemon *daemon)
{
    uint32_t job = world.jobs - pick(2);
    Proc *all = PB(proc, .job = job, .rank = EVERY_RANK);
    const void *bodies[] = {PB(launched, .job = job),
                            PB(milestone, .job = job),
                            PB(rank_failed, .job = job, .rank = daemon->number),
                            PB(fence, .key = "all", .members = &all, .n_members = 1),
                            PB(output, .job = job),
                            PB(finished, .job = job)};
    send_up(daemon, 0, bodies[pick(COUNT_OF(bodies))]);
}

static void send_down(uint32_t one_in)
{
    struct blob *payload = payload_with((uint32_t)arrlenu(world.multicasts) / DAEMONS);
    uint32_t *daemons = NULL;
    for (struct daemon *daemon = world.daemons; daemon < world.daemons + DAEMONS; daemon++) {
        arrput(world.multicasts, daemon->sent_down);
        if (!daemon->up || daemon->lost || pick(one_in))
            continue;
        daemon->sent_down++;
        for (uint32_t times = 1 + !pick(10); times; times--)
            arrput(daemons, daemon->number);
    }
    struct message message = {HEAD, {0, PORT_NODE}, ++world.tags, PB(inspect), payload};
    Launch *launch = PB(launch, .job = world.jobs + 1);
    if (pick(2)) {
        message = (struct message){HEAD, message.to, 0, launch, payload};
        world.jobs++;
    }
    message.to.daemon = daemons ? daemons[0] : 0;
    if (arrlen(daemons) == 1)
        root_send(world.root, &message);
    else
        root_multicast(world.root, &message, daemons, arrlenu(daemons));
    arrfree(daemons);
    blob_release(payload);
}

static void take_random_step(uint64_t faults_end_ms)
{
    struct daemon *daemon = &world.daemons[1 + pick(DAEMONS - 1)];
    uint32_t choice = pick(1000);
    if (choice < 700 && arrlen(busy_links))
        move_frame(pick(arrlenu(busy_links)), take_frame);
    else if (choice < 720 && arrlen(world.broken))
        notice_some_end();
    else if (choice < 735)
        send_down(pick(2) ? 1 + pick(2) : DAEMONS / 2);
    else if (choice < 745)
        pass_time(MIN(pick(2) * 150U, faults_end_ms - now_ms));
    else if (!daemon->started)
        start(daemon);
    else if (daemon->branch && choice < 992)
        report(daemon);
    else if (daemon->branch && choice < 997)
        kill_daemon(daemon);
    else if (daemon->branch)
        notice_end(pick(2) ? daemon->uplink : daemon->uplink->peer);
}

static void settle(void)
{
    while (arrlen(world.broken) || arrlen(busy_links))
        if (arrlen(busy_links))
            move_frame(pick(arrlenu(busy_links)), take_frame);
        else
            notice_some_end();
}

static void play(uint64_t seed)
{
    const Dvm *dvm = PB(dvm, .link_timeout_ms = 60000);
    memset(&world, 0, sizeof world);
    world.seed = seed;
    world.fan_out = 2 + pick(3);
    world.root = root_create(dvm, (struct root_handlers){take_at_head, on_lost});
    for (uint32_t number = 0; number < DAEMONS; number++)
        world.daemons[number].number = number;
    uint64_t faults_end_ms = now_ms + TIME_FOR_FAULTS_MS;
    for (int step = 0; step < STEPS; step++)
        take_random_step(faults_end_ms);
    for (int level = 0; level < 8; level++) {
        settle();
        pass_time(dvm->link_timeout_ms);
    }
    for (struct daemon *daemon = world.daemons; daemon < world.daemons + DAEMONS; daemon++) {
        if (!daemon->branch) {
            assert_true(daemon->lost || !daemon->up);
            continue;
        }
        assert_true(daemon->up && !daemon->lost);
        assert_int_equal(daemon->taken_up, daemon->sent_up);
        assert_int_equal(daemon->taken_down, daemon->sent_down);
        branch_destroy(daemon->branch);
    }
    root_destroy(world.root);
    assert_int_equal(arrlen(events), 0);
    destroy_links();
    arrfree(world.broken);
    arrfree(world.multicasts);
}

static void only_the_dead_are_lost_and_the_others_get_each_message_once_and_in_order(void **state)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        play(seed);
    assert_true(rejoins > SEEDS && merged_at_head > SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_dead_are_lost_and_the_others_get_each_message_once_and_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
