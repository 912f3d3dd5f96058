/* No GPU is ever held by more than its share, through random orders of submits, spawns, kills, and
 * hosts that are lost and added. The test plays the daemons, and counts what each Launch gives. */
#include <signal.h>
#include <string.h>

#include "deliver.h"
#include "fake_loop.h"
#include "formats/gpu_amount.h"
#include "model/layout.h"
#include "unit.h"

enum {
    FIRST_DAEMONS = 4,
    MOST_DAEMONS = 7,
    MOST_GPUS = 6,
    SEEDS = 400,
    STEPS = 150,
};

/* A job's ranks on one daemon. */
struct part {
    uint32_t job, daemon;
    uint32_t shares[MOST_GPUS];
};

/* What the head has sent, and a daemon has still to answer. */
struct question {
    uint32_t daemon;
    uint64_t tag; /* of a GetShape; 0 for a StartDaemon */
};

static struct {
    uint64_t seed;
    struct arena arena;
    struct head *head;
    bool persistent, listed;
    uint32_t gpus[MOST_DAEMONS], daemons;
    bool lost[MOST_DAEMONS];
    struct part *parts;
    struct question *questions;
    uint32_t last_job, requests, replies;
} world;

static struct {
    uint64_t ranks, spawned, full_devices;
} seen;

static uint32_t pick(size_t bound)
{
    return random_below(&world.seed, (uint32_t)bound);
}

static void check_shares(uint32_t daemon)
{
    for (uint32_t device = 0; device < MOST_GPUS; device++) {
        uint32_t shares = 0;
        FOR_EACH (part, world.parts)
            shares += part->daemon == daemon ? part->shares[device] : 0;
        assert_in_range(shares, 0, device < world.gpus[daemon] ? GPU_SHARES : 0);
        seen.full_devices += shares == GPU_SHARES;
    }
}

static void take_launch(uint32_t daemon, const Launch *launch)
{
    const Mapping *mapping = launch->spec->mapping;
    uint32_t host = (uint32_t)layout_find_daemon(launch->layout, daemon);
    uint32_t holdings = layout_rank_count(launch->layout, host) * gpu_amount_devices(mapping);
    struct part part = {launch->job, daemon};
    for (uint32_t i = 0; i < holdings; i++) {
        uint8_t device = layout_gpus_of(launch->layout, mapping, host, 0)[i];
        assert_in_range(device, 0, MOST_GPUS - 1);
        part.shares[device] += gpu_amount_of_each(mapping);
    }
    arrput(world.parts, part);
    check_shares(daemon);
    world.last_job = MAX(world.last_job, launch->job);
    seen.ranks += holdings;
    seen.spawned += launch->parent ? holdings : 0;
}

static void take_hosts(const HostList *list)
{
    for (size_t i = 0; i < list->n_hosts; i++)
        assert_int_equal(list->hosts[i]->held_gpu_shares, 0);
    world.listed = true;
}

static void send_one(void *context, const struct message *message)
{
    struct frame *frame = frame_from_message(message);
    const Envelope *envelope = frame->envelope;
    if (envelope->body_case == ENVELOPE__BODY_LAUNCH)
        take_launch(message->to.daemon, envelope->launch);
    else if (envelope->body_case == ENVELOPE__BODY_GET_SHAPE)
        arrput(world.questions, ((struct question){message->to.daemon, message->tag}));
    else if (envelope->body_case == ENVELOPE__BODY_START_DAEMON)
        arrput(world.questions, ((struct question){envelope->start_daemon->daemon}));
    else if (envelope->body_case == ENVELOPE__BODY_HOST_LIST)
        take_hosts(envelope->host_list);
    else if (envelope->body_case == ENVELOPE__BODY_REPLY)
        world.replies++;
    frame_release(frame);
}

/* The head's own host declares its GPUs, since it would look for this machine's. */
static HostSlots *new_host(void)
{
    uint32_t daemon = world.daemons++, gpus = world.gpus[daemon] = pick(MOST_GPUS + 1);
    int32_t declared = daemon && pick(2) ? 0 : gpus ? (int32_t)gpus : NO_GPUS;
    return PB_IN(&world.arena, host_slots, .name = arena_printf(&world.arena, "h%u", daemon),
                 .slots = 2 + pick(8), .gpus = declared);
}

static Gpus *found_on(uint32_t daemon)
{
    Gpus *gpus = PB_NEW(&world.arena, gpus);
    for (uint32_t i = 0; i < world.gpus[daemon]; i++)
        PB_APPEND(
            &world.arena, gpus, devices,
            PB_IN(&world.arena, gpu,
                  .near = PB_IN(&world.arena, thread_range, .first = pick(4), .count = 1),
                  .package = PB_IN(&world.arena, thread_range, .first = pick(2), .count = 2)));
    return gpus;
}

static void answer(size_t index)
{
    struct question question = world.questions[index];
    arrdel(world.questions, index);
    Gpus *gpus = found_on(question.daemon);
    if (question.tag)
        deliver(world.head, (struct address){question.daemon, PORT_NODE}, question.tag,
                world.lost[question.daemon]
                    ? PB(reply, .status = 1)
                    : PB(reply, .shape = PB(shape, .cores = 4, .gpus = gpus)));
    else if (!world.lost[question.daemon])
        deliver(world.head, (struct address){question.daemon, PORT_TREE}, 0,
                PB(hello, .shape = PB(shape, .cores = 4, .gpus = world.persistent ? gpus : NULL)));
}

static Mapping *random_mapping(void)
{
    static const int32_t amounts[] = {0, NO_GPUS, 250, 333, 500, 500, 1000, 1000, 1000, 2000, 3000};
    Mapping *mapping = PB_IN(&world.arena, mapping, .gpu_shares = amounts[pick(COUNT_OF(amounts))],
                             .spawn_gpu_shares = pick(2) ? 0 : amounts[pick(COUNT_OF(amounts))],
                             .oversubscribe = pick(3), .cpus_per_rank = pick(3),
                             .map_by = pick(3) ? LEVEL__DEFAULT : LEVEL__NODE);
    mapping->per_object = mapping->map_by ? pick(3) : 0;
    mapping->nodes = pick(6) ? 0 : 1 + pick(2);
    return mapping;
}

static void submit(const struct part *parent)
{
    char *argv[] = {"solver"}, *names[] = {"h0", "h1", "h2"};
    App *apps[] = {
        PB(app, .argv = argv, .n_argv = 1, .count = pick(5)),
        PB(app, .argv = argv, .n_argv = 1, .count = 1 + pick(2), .debugger_daemon = !pick(4))};
    uint32_t hosts[] = {pick(3), pick(3), pick(3)}, ranks[] = {pick(3), pick(3), pick(3)};
    HostOrder *order = PB(host_order, .names = names, .n_names = 3, .hosts = hosts, .n_hosts = 3,
                          .ranks = ranks, .n_ranks = 3);
    Context *context = PB(context, .usize = pick(8) ? 0 : pick(6));
    JobSpec *spec = PB(job_spec, .apps = apps, .n_apps = 1 + !pick(4), .mapping = random_mapping(),
                       .context = parent ? NULL : context, .overlap = !pick(10));
    spec->host_order = spec->mapping->nodes || pick(6) ? NULL : order;
    if (parent && world.daemons < MOST_DAEMONS && !pick(8))
        PB_APPEND(&world.arena, spec, add_hosts, new_host());
    Proc *caller = PB(proc, .job = parent ? parent->job : 0);
    deliver(world.head, (struct address){0, FIRST_CLIENT_PORT + pick(3)}, ++world.requests,
            PB(submit, .spec = spec, .parent = parent ? caller : NULL, .queued = pick(4)));
}

static void finish(size_t index)
{
    struct part part = world.parts[index];
    arrdel(world.parts, index);
    deliver(world.head, (struct address){part.daemon, PORT_NODE}, 0, PB(finished, .job = part.job));
}

static void lose_host(uint32_t daemon)
{
    world.lost[daemon] = true;
    for (ptrdiff_t i = arrlen(world.parts) - 1; i >= 0; i--)
        if (world.parts[i].daemon == daemon)
            arrdel(world.parts, i);
    deliver(world.head, (struct address){0, PORT_TREE}, 0, PB(lost, .daemon = daemon));
}

static void take_random_step(void)
{
    uint32_t choice = pick(100), parts = (uint32_t)arrlen(world.parts);
    if (choice < 25)
        submit(NULL);
    else if (choice < 40)
        pass_time(pick(2) ? 0 : pick(3000));
    else if (choice < 45 && world.last_job)
        deliver(world.head, (struct address){0, FIRST_CLIENT_PORT}, 0,
                PB(kill, .job = 1 + pick(world.last_job), .signal = pick(2) ? SIGTERM : SIGKILL));
    else if (choice < 46)
        lose_host(1 + pick(FIRST_DAEMONS - 1));
    else if (choice < 60 && arrlen(world.questions))
        answer(pick(arrlenu(world.questions)));
    else if (choice < 75 && parts)
        submit(&world.parts[pick(parts)]);
    else if (parts)
        finish(pick(parts));
}

static void drain(void)
{
    for (pass_time(0); arrlen(world.parts) || arrlen(world.questions); pass_time(0))
        (arrlen(world.questions) ? answer : finish)(0);
}

static void play(uint64_t seed)
{
    memset(&world, 0, sizeof world);
    world.seed = seed;
    world.persistent = seed % 2;
    DvmSpec *spec = PB(dvm_spec, .simulated = true);
    while (world.daemons < FIRST_DAEMONS)
        PB_APPEND(&world.arena, spec, hosts, new_host());
    const Dvm *dvm =
        PB(dvm, .unique = "test", .name = world.persistent ? "p" : "", .start_timeout_ms = 5000);
    world.head = head_create(spec, dvm, (struct transport){send_one, send_many});
    drain();
    for (int step = 0; step < STEPS; step++)
        take_random_step();
    drain();
    assert_int_equal(world.replies, world.requests);
    deliver(world.head, (struct address){0, FIRST_CLIENT_PORT}, 1, PB(list_hosts));
    assert_true(world.listed);
    head_destroy(world.head);
    arrfree(world.parts);
    arrfree(world.questions);
    arena_clear(&world.arena);
}

static void no_device_is_held_by_more_than_its_share_and_all_come_back(void **state)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        play(seed);
    assert_true(seen.ranks > 20 * SEEDS && seen.spawned > 2 * SEEDS &&
                seen.full_devices > 20 * SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_device_is_held_by_more_than_its_share_and_all_come_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
