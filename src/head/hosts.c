#include "head/hosts.h"

#include <unistd.h>

#include "base/containers.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/host_name.h"
#include "head/head.h"
#include "model/placement.h"
#include "topology/shape.h"
#include "tree/agent.h"
#include "tree/router.h"
#include "tree/self.h"
#include "tree/tree.h"

enum {
    FAN_OUT = 32
};

/* A request that waits for some hosts to come up. */
struct growth {
    uint32_t *daemons;
    struct frame *request;
    growth_callback *done;
};

static struct {
    const DvmSpec *spec;
    struct arena names;
    struct host *all;
    size_t listed_before_head;
    struct growth *growths;
    /* An inner daemon has failed to start a child. At some sites only the first host may log in. */
    bool head_starts_all;
} hosts;

struct host *hosts_all(void)
{
    return hosts.all;
}

struct host *hosts_listed_at(size_t position)
{
    if (position == hosts.listed_before_head)
        return &hosts.all[HEAD_DAEMON];
    return &hosts.all[position + (position < hosts.listed_before_head)];
}

const char *host_name(uint32_t daemon)
{
    return hosts.all[daemon].wanted.name;
}

bool host_is_at(const struct host *host, uint32_t daemon)
{
    return host->daemon == daemon || (daemon == HEAD_DAEMON && host->is_on_heads_machine);
}

uint32_t host_free_slots(const struct host *host)
{
    return host->state == HOST_UP && host->slots > host->used ? host->slots - host->used : 0;
}

uint32_t hosts_total_slots(uint32_t *host_count)
{
    uint64_t slots = 0;
    *host_count = 0;
    FOR_EACH (host, hosts.all) {
        if (host->state == HOST_UP && host->slots) {
            slots += host->slots;
            ++*host_count;
        }
    }
    return (uint32_t)MIN(slots, INT32_MAX);
}

/* Whether the head's own daemon serves this host. */
static bool head_serves(const DvmSpec *spec, const char *name)
{
    AllocatedHost *ignored;
    if (spec->simulated)
        return text_equal(name, spec->hosts[0]->name);
    return agent_choose(spec, name, &ignored) == AGENT__SAME_HOST;
}

const char *head_host_name(const DvmSpec *spec)
{
    for (size_t i = 0; i < spec->n_hosts; i++)
        if (head_serves(spec, spec->hosts[i]->name) &&
            !text_equal(spec->hosts[i]->name, "localhost"))
            return spec->hosts[i]->name;
    return host_name_of_machine();
}

static StartDaemon *order_for(struct arena *arena, struct host *host)
{
    host->state = HOST_STARTING;
    return PB_IN(arena, start_daemon, .daemon = host->daemon, .host = host->wanted.name,
                 .port = host->wanted.port, .allocated = host->allocated);
}

static void start_planned(void)
{
    struct arena arena = {0};
    StartDaemon **by_scheduler = NULL;
    FOR_EACH (host, hosts.all) {
        if (host->state != HOST_PLANNED)
            continue;
        if (host->allocated || hosts.head_starts_all || hosts.all[host->parent].state == HOST_LOST)
            host->parent = HEAD_DAEMON;
        if (host->allocated)
            arrput(by_scheduler, order_for(&arena, host));
        else if (hosts.all[host->parent].state == HOST_UP)
            post(PORT_HEAD, (struct address){host->parent, PORT_TREE}, order_for(&arena, host));
    }
    if (by_scheduler)
        tree_start_by_scheduler(hosts.spec->scheduler, by_scheduler, arrlenu(by_scheduler));
    arrfree(by_scheduler);
    arena_clear(&arena);
}

static struct host *add_record(const HostSlots *wanted)
{
    uint32_t daemon = (uint32_t)arrlen(hosts.all);
    struct host host = {daemon, daemon ? (daemon - 1) / FAN_OUT : HEAD_DAEMON, *wanted};
    host.wanted.name = arena_strdup(&hosts.names, wanted->name);
    arrput(hosts.all, host);
    return &hosts.all[daemon];
}

static uint32_t slots_of(const HostSlots *wanted, const Shape *shape)
{
    return placement_host_slots(wanted, shape, hosts.spec->hwthreads_as_slots);
}

/* Only the first `known` are searched: one list names no host twice. */
static struct host *find_or_add(const HostSlots *wanted, size_t known)
{
    if (head_serves(hosts.spec, wanted->name)) {
        struct host *head = &hosts.all[HEAD_DAEMON];
        if (!head->slots) {
            hosts.listed_before_head = arrlenu(hosts.all) - 1;
            head->wanted.max_slots = wanted->max_slots;
        }
        /* The first list may have several names for this machine. */
        if (!known || !head->slots)
            head->slots += slots_of(wanted, &head->shape);
        return head;
    }
    AllocatedHost *allocated;
    agent_choose(hosts.spec, wanted->name, &allocated);
    HostSlots named = *wanted;
    if (allocated && host_name_is_local(wanted->name))
        named.name = allocated->name;
    for (struct host *host = hosts.all + 1; host < hosts.all + known; host++) {
        if (!host_names_match(host->wanted.name, named.name))
            continue;
        if (host->state != HOST_LOST)
            return host;
        host->replaced = true;
    }
    struct host *added = add_record(&named);
    added->allocated = allocated;
    added->is_on_heads_machine = allocated && host_name_is_this_machine(allocated->name);
    return added;
}

/* Ends the growths whose hosts are all up, and those that have lost one. */
static void check_growths(const struct error *failure)
{
    for (ptrdiff_t i = 0; i < arrlen(hosts.growths); i++) {
        struct growth growth = hosts.growths[i];
        bool complete = true, failed = false;
        FOR_EACH (daemon, growth.daemons) {
            complete &= hosts.all[*daemon].state == HOST_UP;
            failed |= hosts.all[*daemon].state == HOST_LOST;
        }
        if (!complete && !failed)
            continue;
        arrdel(hosts.growths, i);
        growth.done(growth.request, failed ? failure : NULL);
        frame_release(growth.request);
        arrfree(growth.daemons);
        i = -1; /* the callback may have changed the list */
    }
}

static void grow(HostSlots **wanted, size_t count, size_t known, struct frame *request,
                 growth_callback *done)
{
    struct growth growth = {.request = request ? frame_hold(request) : NULL, .done = done};
    for (size_t i = 0; i < count; i++) {
        uint32_t daemon = find_or_add(wanted[i], known)->daemon;
        arrput(growth.daemons, daemon);
    }
    arrput(hosts.growths, growth);
    start_planned();
    check_growths(NULL);
}

void hosts_add(HostSlots **wanted, size_t count, struct frame *request, growth_callback *done)
{
    struct error error;
    if (arrlenu(hosts.all) + count > MAX_HOSTS + 1) {
        error_set(&error, STATUS_USAGE, "a DVM can have at most %d hosts", MAX_HOSTS);
        done(request, &error);
        return;
    }
    grow(wanted, count, arrlenu(hosts.all), request, done);
}

void hosts_init(const DvmSpec *spec, growth_callback *ready)
{
    hosts.spec = spec;
    struct host *head = add_record(PB(host_slots, .name = (char *)self.host));
    head->state = HOST_UP;
    head->shape = *shape_of_this_host();
    head->pid = (uint32_t)getpid();
    grow(spec->hosts, spec->n_hosts, 0, NULL, ready);
}

void hosts_take_hello(const struct frame *frame)
{
    const Hello *hello = frame->envelope->hello;
    struct host *host = &hosts.all[frame->letter.from.daemon];
    host->state = HOST_UP;
    host->shape = *hello->shape;
    host->pid = hello->pid;
    host->slots = slots_of(&host->wanted, &host->shape);
    if ((uint64_t)host->daemon * FAN_OUT + 1 < arrlenu(hosts.all))
        start_planned();
    check_growths(NULL);
}

/* Returns whether there is another way to start the host's daemon. */
static bool plan_again(struct host *host, const char *reason)
{
    if (host->parent != HEAD_DAEMON) {
        hosts.head_starts_all = true;
    } else if (host->allocated && hosts.spec->scheduler->may_fall_back) {
        host->allocated = NULL;
        host->first_failure = arena_printf(&hosts.names, "%s; and then ", reason);
    } else {
        return false;
    }
    host->state = HOST_PLANNED;
    return true;
}

bool hosts_take_lost(const Lost *lost)
{
    struct host *first = &hosts.all[lost->daemons[0]];
    bool was_up = first->state == HOST_UP;
    if (!was_up && plan_again(first, lost->reason)) {
        start_planned();
        return false;
    }
    for (size_t i = 0; i < lost->n_daemons; i++)
        hosts.all[lost->daemons[i]].state = HOST_LOST;
    FOR_EACH (host, hosts.all)
        if (host->state == HOST_STARTING && hosts.all[host->parent].state == HOST_LOST)
            host->state = HOST_PLANNED;
    start_planned();
    struct error error;
    error_set(&error, STATUS_RUNTIME,
              was_up ? "lost host %s: %s%s" : "host %s did not come up: %s%s", first->wanted.name,
              !was_up && first->first_failure ? first->first_failure : "", lost->reason);
    check_growths(&error);
    return was_up;
}
