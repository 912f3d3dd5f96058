#include "head/hosts.h"

#include <unistd.h>

#include "base/limits.h"
#include "base/text.h"
#include "formats/host_name.h"
#include "head/trace.h"
#include "model/placement.h"
#include "topology/shape.h"
#include "tree/agent.h"

enum {
    FAN_OUT = 32
};

/* A request that waits for some hosts to come up. */
struct growth {
    uint32_t *daemons;
    struct frame *request;
    growth_callback *done;
};

struct hosts {
    const DvmSpec *spec;
    struct arena names;
    struct host *all;
    size_t listed_before_head;
    struct growth *growths;
    /* An inner daemon has failed to start a child. At some sites only the first host may log in. */
    bool head_starts_all;
};

struct host *hosts_all(struct head *head)
{
    return head->hosts->all;
}

struct host *hosts_listed_at(struct head *head, size_t position)
{
    if (position == head->hosts->listed_before_head)
        return &head->hosts->all[HEAD_DAEMON];
    return &head->hosts->all[position + (position < head->hosts->listed_before_head)];
}

const char *host_name(struct head *head, uint32_t daemon)
{
    return head->hosts->all[daemon].wanted.name;
}

bool host_is_at(const struct host *host, uint32_t daemon)
{
    return host->daemon == daemon || (daemon == HEAD_DAEMON && host->is_on_heads_machine);
}

uint32_t host_free_slots(const struct host *host)
{
    return host->state == HOST_UP && host->slots > host->used ? host->slots - host->used : 0;
}

uint32_t hosts_total_slots(struct head *head, uint32_t *host_count)
{
    uint64_t slots = 0;
    *host_count = 0;
    FOR_EACH (host, head->hosts->all) {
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

const char *hosts_name_of_head(const DvmSpec *spec)
{
    for (size_t i = 0; i < spec->n_hosts; i++)
        if (head_serves(spec, spec->hosts[i]->name) &&
            !text_equal(spec->hosts[i]->name, "localhost"))
            return spec->hosts[i]->name;
    return host_name_of_machine();
}

static StartDaemon *begin_start(struct head *head, struct arena *arena, struct host *host)
{
    const DvmSpec *spec = head->hosts->spec;
    const char *agent = host->allocated   ? agent_of(spec->scheduler->agent)->program
                        : spec->simulated ? "fork"
                                          : spec->rsh[0];
    trace(head, NULL, "starting host %s from %s, by %s", host->wanted.name,
          host_name(head, host->parent), agent);
    host->state = HOST_STARTING;
    return PB_IN(arena, start_daemon, .daemon = host->daemon, .host = host->wanted.name,
                 .port = host->wanted.port, .allocated = host->allocated);
}

static void start_planned(struct head *head)
{
    struct arena arena = {0};
    StartDaemon **by_scheduler = NULL;
    FOR_EACH (host, head->hosts->all) {
        if (host->state != HOST_PLANNED)
            continue;
        if (host->allocated || head->hosts->head_starts_all ||
            head->hosts->all[host->parent].state == HOST_LOST)
            host->parent = HEAD_DAEMON;
        if (host->allocated)
            arrput(by_scheduler, begin_start(head, &arena, host));
        else if (head->hosts->all[host->parent].state == HOST_UP)
            endpoint_send(head->endpoint, (struct address){host->parent, PORT_TREE},
                          begin_start(head, &arena, host), NULL);
    }
    if (by_scheduler)
        endpoint_send(head->endpoint, (struct address){HEAD_DAEMON, PORT_TREE},
                      PB(start_daemons, .scheduler = head->hosts->spec->scheduler,
                         .daemons = by_scheduler, .n_daemons = arrlenu(by_scheduler)),
                      NULL);
    arrfree(by_scheduler);
    arena_clear(&arena);
}

static struct host *add_record(struct head *head, const HostSlots *wanted)
{
    uint32_t daemon = (uint32_t)arrlen(head->hosts->all);
    struct host host = {daemon, daemon ? (daemon - 1) / FAN_OUT : HEAD_DAEMON, *wanted};
    host.wanted.name = arena_strdup(&head->hosts->names, wanted->name);
    arrput(head->hosts->all, host);
    head->host_changes++;
    return &head->hosts->all[daemon];
}

static uint32_t slots_of(struct head *head, const HostSlots *wanted, const Shape *shape)
{
    return placement_host_slots(wanted, shape, head->hosts->spec->hwthreads_as_slots);
}

/* Only the first `known` are searched: one list names no host twice. */
static struct host *find_or_add(struct head *head, const HostSlots *wanted, size_t known)
{
    if (head_serves(head->hosts->spec, wanted->name)) {
        struct host *own = &head->hosts->all[HEAD_DAEMON];
        if (!own->slots) {
            head->host_changes++;
            head->hosts->listed_before_head = arrlenu(head->hosts->all) - 1;
            own->wanted.max_slots = wanted->max_slots;
            own->wanted.cpus_per_slot = wanted->cpus_per_slot;
        }
        /* The first list may have several names for this machine. */
        if (!known || !own->slots)
            own->slots += slots_of(head, wanted, &own->shape);
        return own;
    }
    AllocatedHost *allocated;
    agent_choose(head->hosts->spec, wanted->name, &allocated);
    HostSlots named = *wanted;
    if (allocated && host_name_is_local(wanted->name))
        named.name = allocated->name;
    for (struct host *host = head->hosts->all + 1; host < head->hosts->all + known; host++) {
        if (!host_names_match(host->wanted.name, named.name))
            continue;
        if (host->state != HOST_LOST)
            return host;
        host->replaced = true;
    }
    struct host *added = add_record(head, &named);
    added->allocated = allocated;
    added->is_on_heads_machine = allocated && host_name_is_this_machine(allocated->name);
    return added;
}

/* Ends the growths whose hosts are all up, and those that have lost one. */
static void check_growths(struct head *head, const struct error *failure)
{
    for (ptrdiff_t i = 0; i < arrlen(head->hosts->growths); i++) {
        struct growth growth = head->hosts->growths[i];
        bool complete = true, failed = false;
        FOR_EACH (daemon, growth.daemons) {
            complete &= head->hosts->all[*daemon].state == HOST_UP;
            failed |= head->hosts->all[*daemon].state == HOST_LOST;
        }
        if (!complete && !failed)
            continue;
        arrdel(head->hosts->growths, i);
        growth.done(head, growth.request, failed ? failure : NULL);
        frame_release(growth.request);
        arrfree(growth.daemons);
        i = -1; /* the callback may have changed the list */
    }
}

static void grow(struct head *head, HostSlots **wanted, size_t count, size_t known,
                 struct frame *request, growth_callback *done)
{
    struct growth growth = {.request = request ? frame_hold(request) : NULL, .done = done};
    for (size_t i = 0; i < count; i++) {
        uint32_t daemon = find_or_add(head, wanted[i], known)->daemon;
        arrput(growth.daemons, daemon);
    }
    arrput(head->hosts->growths, growth);
    start_planned(head);
    check_growths(head, NULL);
}

void hosts_add(struct head *head, HostSlots **wanted, size_t count, struct frame *request,
               growth_callback *done)
{
    struct error error;
    if (arrlenu(head->hosts->all) + count > MAX_HOSTS + 1) {
        error_set(&error, STATUS_USAGE, "a DVM can have at most %d hosts", MAX_HOSTS);
        done(head, request, &error);
        return;
    }
    grow(head, wanted, count, arrlenu(head->hosts->all), request, done);
}

void hosts_init(struct head *head, const DvmSpec *spec, growth_callback *ready)
{
    head->hosts = NEW(struct hosts);
    head->hosts->spec = spec;
    struct host *own = add_record(head, PB(host_slots, .name = (char *)hosts_name_of_head(spec)));
    own->state = HOST_UP;
    own->shape = *shape_of_this_host();
    own->pid = (uint32_t)getpid();
    grow(head, spec->hosts, spec->n_hosts, 0, NULL, ready);
}

void hosts_take_hello(struct head *head, struct frame *frame)
{
    const Hello *hello = frame->envelope->hello;
    struct host *host = &head->hosts->all[frame->message.from.daemon];
    head->host_changes++;
    host->state = HOST_UP;
    host->shape = *hello->shape;
    host->pid = hello->pid;
    host->slots = slots_of(head, &host->wanted, &host->shape);
    trace(head, NULL, "host %s is up: %u slots, daemon %u has pid %u", host->wanted.name,
          host->slots, host->daemon, host->pid);
    if ((uint64_t)host->daemon * FAN_OUT + 1 < arrlenu(head->hosts->all))
        start_planned(head);
    check_growths(head, NULL);
}

/* Returns whether there is another way to start the host's daemon. */
static bool plan_again(struct head *head, struct host *host, const char *reason)
{
    if (host->parent != HEAD_DAEMON) {
        head->hosts->head_starts_all = true;
    } else if (host->allocated && head->hosts->spec->scheduler->may_fall_back) {
        host->allocated = NULL;
        host->first_failure = arena_printf(&head->hosts->names, "%s; and then ", reason);
    } else {
        return false;
    }
    host->state = HOST_PLANNED;
    return true;
}

bool hosts_take_lost(struct head *head, const Lost *lost)
{
    struct host *first = &head->hosts->all[lost->daemons[0]];
    bool was_up = first->state == HOST_UP;
    if (!was_up && plan_again(head, first, lost->reason)) {
        start_planned(head);
        return false;
    }
    head->host_changes++;
    for (size_t i = 0; i < lost->n_daemons; i++)
        head->hosts->all[lost->daemons[i]].state = HOST_LOST;
    FOR_EACH (host, head->hosts->all)
        if (host->state == HOST_STARTING && head->hosts->all[host->parent].state == HOST_LOST)
            host->state = HOST_PLANNED;
    start_planned(head);
    struct error error;
    error_set(&error, STATUS_RUNTIME,
              was_up ? "lost host %s: %s%s" : "host %s did not come up: %s%s", first->wanted.name,
              !was_up && first->first_failure ? first->first_failure : "", lost->reason);
    trace(head, NULL, "%s", error.text);
    check_growths(head, &error);
    return was_up;
}

void hosts_destroy(struct head *head)
{
    FOR_EACH (growth, head->hosts->growths) {
        frame_release(growth->request);
        arrfree(growth->daemons);
    }
    arrfree(head->hosts->growths);
    arrfree(head->hosts->all);
    arena_clear(&head->hosts->names);
    free(head->hosts);
}
