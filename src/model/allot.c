#include "model/allot.h"

#include "base/containers.h"
#include "base/limits.h"
#include "formats/mapping.h"
#include "model/apportion.h"

static uint32_t less(uint32_t from, uint32_t amount)
{
    return from > amount ? from - amount : 0;
}

uint32_t allot_objects_on(const Shape *shape, Level level)
{
    switch (shape ? level : LEVEL__NODE) {
    case LEVEL__PACKAGE:
        return MAX(shape->packages, 1);
    case LEVEL__NUMA:
        return MAX(shape->numas, 1);
    case LEVEL__CORE:
        return MAX(shape->cores, 1);
    case LEVEL__HWTHREAD:
        return MAX(shape->threads, 1);
    default:
        return 1;
    }
}

uint32_t allot_share(const Mapping *mapping, const struct host_offer *offer)
{
    if (!mapping->per_object)
        return offer->slots / mapping_rank_slots(mapping, offer->cpus_per_slot);
    uint64_t objects = allot_objects_on(offer->shape, mapping->map_by);
    return (uint32_t)MIN(objects * mapping->per_object, MAX_RANKS);
}

uint32_t allot_rank_slots(const struct allotment *allotment, const struct seat *seat)
{
    return mapping_rank_slots(allotment->mapping, allotment->offers[seat->offer].cpus_per_slot);
}

/* The count in a host list gives way to ppr:N:X. */
static bool is_capped(const struct allotment *allotment, const struct seat *seat)
{
    return seat->cap && !allotment->mapping->per_object;
}

/* The ranks that the seat may still get of the host's share, whether or not its slots are free. */
static uint32_t share_left(const struct allotment *allotment, const struct seat *seat)
{
    uint32_t share = allot_share(allotment->mapping, &allotment->offers[seat->offer]);
    uint32_t left = less(share, allotment->taken[seat->offer]);
    if (!is_capped(allotment, seat))
        return left;
    return MIN(left, less(seat->cap / allot_rank_slots(allotment, seat), seat->ranks));
}

/* The slots that other jobs have on the host. */
static uint32_t slots_in_use(const struct allotment *allotment, const struct seat *seat)
{
    const struct host_offer *offer = &allotment->offers[seat->offer];
    return allotment->as_if_idle ? 0 : less(offer->slots, offer->free) + offer->excess;
}

/* The ranks that can still come before the host has `slots` in use. */
static uint32_t room_below(const struct allotment *allotment, const struct seat *seat,
                           uint32_t slots)
{
    uint32_t open = less(slots, slots_in_use(allotment, seat));
    return less(open / allot_rank_slots(allotment, seat), allotment->taken[seat->offer]);
}

static uint32_t free_room(const struct allotment *allotment, const struct seat *seat)
{
    uint32_t room = room_below(allotment, seat, allotment->offers[seat->offer].slots);
    return MIN(room, share_left(allotment, seat));
}

static uint32_t doubled_room(const struct allotment *allotment, const struct seat *seat)
{
    uint32_t max_slots = allotment->offers[seat->offer].max_slots;
    return max_slots ? room_below(allotment, seat, max_slots) : MAX_RANKS;
}

static void give(struct allotment *allotment, struct seat *seat, uint32_t ranks)
{
    seat->ranks += ranks;
    allotment->taken[seat->offer] += ranks;
}

static uint64_t ranks_in_a_round(const struct rank_group *group)
{
    uint64_t ranks = 0;
    for (size_t i = 0; i < group->n_turns; i++)
        ranks += group->turns[i].ranks;
    return ranks;
}

uint64_t allot_capacity(const struct allotment *allotment, const struct rank_group *group)
{
    if (group->n_turns)
        return ranks_in_a_round(group);
    const Mapping *mapping = allotment->mapping;
    size_t count = mapping->nodes ? MIN(mapping->nodes, group->seat_count) : group->seat_count;
    uint64_t ranks = 0, slots = 0;
    for (const struct seat *seat = group->seats; seat < group->seats + count; seat++) {
        ranks += share_left(allotment, seat);
        if (!allotment->taken[seat->offer])
            slots += seat->cap ? seat->cap : allotment->offers[seat->offer].slots;
    }
    /* Where no host has the slots for even one wide rank, the user has counted ranks. */
    return ranks ? ranks : slots;
}

/* Each of the following gives out up to `left` ranks, and returns how many are left then. */

/* With ppr:N:X a host takes all that is its due or nothing. */
static uint32_t fill_free_slots(struct allotment *allotment, struct rank_group *group,
                                uint32_t left)
{
    for (struct seat *seat = group->seats; left && seat < group->seats + group->seat_count;
         seat++) {
        uint32_t ranks = MIN(free_room(allotment, seat), left);
        if (allotment->mapping->per_object && ranks < MIN(share_left(allotment, seat), left))
            continue;
        give(allotment, seat, ranks);
        left -= ranks;
    }
    return left;
}

static uint32_t fill_shares(struct allotment *allotment, struct rank_group *group, uint32_t left)
{
    for (struct seat *seat = group->seats; left && seat < group->seats + group->seat_count;
         seat++) {
        uint32_t ranks = MIN(MIN(share_left(allotment, seat), doubled_room(allotment, seat)), left);
        give(allotment, seat, ranks);
        left -= ranks;
    }
    return left;
}

typedef struct portion portion_rule(const struct allotment *, const struct seat *);

static struct portion evenly_in_free_slots(const struct allotment *allotment,
                                           const struct seat *seat)
{
    return (struct portion){1, allotment->taken[seat->offer], free_room(allotment, seat)};
}

static struct portion doubling_up(const struct allotment *allotment, const struct seat *seat)
{
    const struct host_offer *offer = &allotment->offers[seat->offer];
    uint32_t most = doubled_room(allotment, seat), taken = allotment->taken[seat->offer];
    if (allotment->mapping->per_object)
        return (struct portion){allot_share(allotment->mapping, offer), taken, most};
    if (seat->cap)
        return (struct portion){seat->cap, seat->ranks, most};
    uint32_t others = slots_in_use(allotment, seat) / allot_rank_slots(allotment, seat);
    return (struct portion){MIN(offer->slots, MAX_RANKS), others + taken, most};
}

static uint32_t spread(struct allotment *allotment, struct rank_group *group, portion_rule *rule,
                       uint32_t left)
{
    if (!left)
        return 0;
    struct portion *portions = xcalloc(group->seat_count, sizeof *portions);
    for (size_t i = 0; i < group->seat_count; i++)
        portions[i] = rule(allotment, &group->seats[i]);
    left = apportion(portions, group->seat_count, left);
    for (size_t i = 0; i < group->seat_count; i++)
        give(allotment, &group->seats[i], portions[i].given);
    free(portions);
    return left;
}

static uint32_t give_out(struct allotment *allotment, struct rank_group *group, uint32_t left)
{
    const Mapping *mapping = allotment->mapping;
    if (mapping->nodes || (mapping->map_by == LEVEL__NODE && !mapping->per_object))
        left = spread(allotment, group, evenly_in_free_slots, left);
    else
        left = fill_free_slots(allotment, group, left);
    if (!allotment->may_double)
        return left;
    if (mapping->per_object && !mapping->nodes)
        left = fill_shares(allotment, group, left);
    return spread(allotment, group, doubling_up, left);
}

struct choice {
    uint32_t seat;
    uint32_t room;
};

static int by_seat(const void *a, const void *b)
{
    const struct choice *first = a, *second = b;
    return COMPARE(first->seat, second->seat);
}

static int by_room(const void *a, const void *b)
{
    const struct choice *first = a, *second = b;
    return first->room == second->room ? by_seat(a, b) : first->room > second->room ? -1 : 1;
}

/* For --nodes: puts first the hosts that hold an even part of the ranks, or come nearest to it. */
static struct choice *choose_hosts(const struct allotment *allotment,
                                   const struct rank_group *group, uint32_t nodes)
{
    struct choice *choices = xcalloc(group->seat_count, sizeof *choices);
    uint32_t even_part = howmany(group->size, nodes);
    for (uint32_t i = 0; i < group->seat_count; i++)
        choices[i] = (struct choice){i, MIN(free_room(allotment, &group->seats[i]), even_part)};
    qsort(choices, group->seat_count, sizeof *choices, by_room);
    qsort(choices, nodes, sizeof *choices, by_seat);
    return choices;
}

static uint32_t give_out_on_some(struct allotment *allotment, struct rank_group *group,
                                 uint32_t nodes)
{
    struct choice *choices = choose_hosts(allotment, group, nodes);
    struct rank_group some = {xcalloc(nodes, sizeof(struct seat)), nodes};
    uint32_t unused_hosts = 0;
    for (uint32_t i = 0; i < nodes; i++) {
        struct seat *seat = &some.seats[i];
        *seat = group->seats[choices[i].seat];
        if (choices[i].room || (allotment->may_double && doubled_room(allotment, seat)))
            give(allotment, seat, 1);
        else
            unused_hosts++;
    }
    uint32_t left = give_out(allotment, &some, group->size - nodes) + unused_hosts;
    for (uint32_t i = 0; i < nodes; i++)
        group->seats[choices[i].seat] = some.seats[i];
    free(some.seats);
    free(choices);
    return left;
}

/* The turns settle each rank's host, so no seat takes what another has no room for. */
static uint32_t give_out_in_turns(struct allotment *allotment, struct rank_group *group)
{
    uint64_t round = MAX(ranks_in_a_round(group), 1);
    uint32_t rounds = (uint32_t)(group->size / round), rest = (uint32_t)(group->size % round);
    uint32_t *due = xcalloc(group->seat_count, sizeof *due), left = group->size;
    for (const struct turn *turn = group->turns; turn < group->turns + group->n_turns; turn++) {
        due[turn->seat] += rounds * turn->ranks + MIN(turn->ranks, rest);
        rest = less(rest, turn->ranks);
    }
    for (size_t i = 0; i < group->seat_count; i++) {
        struct seat *seat = &group->seats[i];
        uint32_t room = allotment->may_double
                            ? doubled_room(allotment, seat)
                            : room_below(allotment, seat, allotment->offers[seat->offer].slots);
        give(allotment, seat, MIN(due[i], room));
        left -= seat->ranks;
    }
    free(due);
    return left;
}

uint32_t allot(struct allotment *allotment, struct rank_group *group)
{
    for (size_t i = 0; i < group->seat_count; i++)
        group->seats[i].ranks = 0;
    if (group->n_turns)
        return give_out_in_turns(allotment, group);
    uint32_t nodes = allotment->mapping->nodes;
    return nodes ? give_out_on_some(allotment, group, nodes)
                 : give_out(allotment, group, group->size);
}
