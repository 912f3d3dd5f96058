#include "head/slots.h"

#include "head/hosts.h"

static struct family_slots family_slots_on(struct family *family, uint32_t daemon)
{
    const struct family_slots *own =
        family->slots_by_daemon ? hmgetp_null(family->slots_by_daemon, daemon) : NULL;
    return own ? *own : (struct family_slots){.key = daemon};
}

/* A family's ranks use its reservation first, so it takes the larger of the two from the host. */
static void set_family_slots(struct family *family, struct family_slots after)
{
    struct family_slots before = family_slots_on(family, after.key);
    hosts_all(family->root->head)[after.key].used +=
        MAX(after.reserved, after.busy) - MAX(before.reserved, before.busy);
    hmputs(family->slots_by_daemon, after);
}

/* With `reserved_only`, nothing but the family's own idle reservation is free. */
static struct host_resources *list_resources(struct family *family, const bool *closed,
                                             bool reserved_only)
{
    struct host_resources *resources = NULL;
    for (size_t position = 0; position < arrlenu(hosts_all(family->root->head)); position++) {
        const struct host *host = hosts_listed_at(family->root->head, position);
        if (host->state != HOST_UP || host->leaving || !host->slots)
            continue;
        struct family_slots own = family_slots_on(family, host->daemon);
        uint32_t free = own.reserved - MIN(own.reserved, own.busy);
        if (!reserved_only && !(closed && closed[host->daemon]))
            free += host_free_slots(host);
        struct host_resources entry = {
            .name = host->wanted.name,
            .daemon = host->daemon,
            .slots = host->slots,
            .free = free,
            .shape = &host->shape,
            .max_slots = host->wanted.max_slots,
            .cpus_per_slot = host->wanted.cpus_per_slot,
            .excess = host->used - MIN(host->used, host->slots),
            .local = host_is_at(host, family->origin),
        };
        arrput(resources, entry);
    }
    return resources;
}

static uint32_t slots_to_reserve(const struct job *job)
{
    return job->parent || !*job->head->dvm->name ? 0 : job->run->spec->context->usize;
}

static enum place_result check_reservation(const struct job *job,
                                           const struct host_resources *resources,
                                           enum place_result result, struct error *error)
{
    uint64_t wanted = slots_to_reserve(job), slots = 0, free = 0;
    FOR_EACH (host, resources) {
        slots += host->slots;
        free += host->free;
    }
    if (wanted > slots && job->run->spec->mapping->oversubscribe != OVERSUBSCRIBE__ALLOW) {
        error_set(error, STATUS_USAGE,
                  "--usize %u reserves more than the DVM's %u slots; --oversubscribe allows that",
                  (unsigned)wanted, (unsigned)slots);
        return PLACE_REFUSED;
    }
    return free < MIN(wanted, slots) ? PLACE_LATER : result;
}

static enum place_result try_place(struct job *job, enum place_mode mode, const bool *closed,
                                   bool reserved_only, struct error *error)
{
    struct run *run = job->run;
    struct host_resources *resources = list_resources(job->family, closed, reserved_only);
    struct arena trial = {0};
    Layout *layout = NULL;
    enum place_result result = PLACE_REFUSED;
    if (resources)
        result = place_job(&trial, run->spec, resources, arrlenu(resources), mode, &layout, error);
    else
        error_set(error, STATUS_RUNTIME, "the DVM has lost all its hosts");
    if (result != PLACE_REFUSED)
        result = check_reservation(job, resources, result, error);
    arrfree(resources);
    if (result != PLACED) {
        arena_clear(&trial);
        return result;
    }
    arena_clear(&run->layout_arena);
    run->layout_arena = trial;
    run->launch.layout = layout;
    return result;
}

enum place_result slots_place(struct job *job, enum place_mode mode, const bool *closed,
                              struct error *error)
{
    bool has_reservation = job->parent && *job->head->dvm->name && job->run->spec->context->usize;
    if (has_reservation && try_place(job, PLACE_QUEUED, NULL, true, error) == PLACED)
        return PLACED;
    return try_place(job, mode, closed, false, error);
}

bool slots_close_for(const struct job *job, bool *closed)
{
    struct host_resources *resources = list_resources(job->family, NULL, false);
    placement_mark_usable(job->run->spec, resources, arrlenu(resources), closed);
    arrfree(resources);
    bool any_free = false;
    FOR_EACH (host, hosts_all(job->head)) {
        closed[host->daemon] |= slots_to_reserve(job) > 0;
        any_free |= !closed[host->daemon] && host_free_slots(host);
    }
    return any_free;
}

static void reserve(struct family *family, uint32_t wanted)
{
    for (ptrdiff_t i = 0; i < hmlen(family->slots_by_daemon); i++) {
        struct family_slots own = family->slots_by_daemon[i];
        own.reserved = MIN(wanted, own.busy);
        wanted -= own.reserved;
        set_family_slots(family, own);
    }
    FOR_EACH (host, hosts_all(family->root->head)) {
        struct family_slots own = family_slots_on(family, host->daemon);
        uint32_t more = MIN(wanted, host_free_slots(host));
        own.reserved += more;
        wanted -= more;
        if (more)
            set_family_slots(family, own);
    }
}

void slots_take(struct job *job)
{
    const Layout *layout = job->run->launch.layout;
    for (size_t i = 0; i < layout->n_hosts; i++) {
        struct family_slots own = family_slots_on(job->family, layout->hosts[i]->daemon);
        own.busy += layout->hosts[i]->slots;
        set_family_slots(job->family, own);
    }
    if (slots_to_reserve(job))
        reserve(job->family, slots_to_reserve(job));
}

void slots_give_back(struct job *job, const struct job_node *node)
{
    struct family_slots own = family_slots_on(job->family, node->daemon);
    own.busy -= job->run->launch.layout->hosts[node - job->run->nodes]->slots;
    set_family_slots(job->family, own);
}

void slots_unreserve(struct family *family)
{
    for (ptrdiff_t i = 0; i < hmlen(family->slots_by_daemon); i++) {
        struct family_slots own = family->slots_by_daemon[i];
        own.reserved = 0;
        set_family_slots(family, own);
    }
}
