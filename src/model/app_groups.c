#include "model/app_groups.h"

#include <string.h>

#include "base/containers.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/host_name.h"

static bool same_hosts(const App *a, const App *b)
{
    if (a->n_hosts != b->n_hosts)
        return false;
    for (size_t i = 0; a->hosts != b->hosts && i < a->n_hosts; i++) {
        const HostSlots *first = a->hosts[i], *second = b->hosts[i];
        if (!text_equal(first->name, second->name) || first->slots != second->slots ||
            first->counted != second->counted)
            return false;
    }
    return true;
}

static struct app_group *add_group(struct arena *arena, struct app_groups *groups, const App *first)
{
    struct app_group *group = arena_alloc(arena, sizeof *group);
    group->first = first;
    group->number = (uint32_t)groups->count;
    groups->groups = pb_grow(arena, groups->groups, groups->count, sizeof(struct app_group *));
    groups->groups[groups->count++] = group;
    return group;
}

static void gather_apps(struct arena *arena, const JobSpec *spec, struct app_groups *groups)
{
    struct app_group *anywhere = NULL, *group = NULL;
    groups->of_app = ARENA_ARRAY(arena, struct app_group *, spec->n_apps);
    for (size_t i = 0; i < spec->n_apps; i++) {
        const App *app = spec->apps[i];
        if (!app->n_hosts)
            group = anywhere = anywhere ? anywhere : add_group(arena, groups, app);
        else if (!group || !same_hosts(app, group->first))
            group = add_group(arena, groups, app);
        group->apps++;
        group->open_apps += !app->count;
        group->asked += app->count;
        groups->of_app[i] = group;
    }
}

static void gather_lines(struct arena *arena, const JobSpec *spec, struct app_groups *groups)
{
    struct app_group *group = add_group(arena, groups, spec->apps[0]);
    group->apps = 1;
    group->asked = spec->size;
    for (size_t line = 0; !spec->size && line < spec->n_apps; line++) {
        const App *app = spec->apps[line];
        group->open_apps |= app->rest != 0;
        for (size_t i = 0; i < app->n_ranks; i++)
            group->asked = MAX(group->asked, (uint64_t)app->ranks[i]->first + app->ranks[i]->count);
    }
}

struct finder {
    const struct host_offer *offers;
    size_t offer_count;
    struct host_index index;
    const struct app_group **seated; /* for each offer, the last group that has it */
};

static void finder_prepare(struct arena *arena, struct finder *finder)
{
    finder->seated = ARENA_ARRAY(arena, const struct app_group *, finder->offer_count);
    for (size_t i = 0; i < finder->offer_count; i++)
        host_index_add(&finder->index, finder->offers[i].name, i);
    for (size_t i = 0; i < finder->offer_count; i++)
        if (finder->offers[i].local)
            host_index_add(&finder->index, "localhost", i);
}

static ptrdiff_t find_offer(struct finder *finder, const char *name)
{
    ptrdiff_t found = host_index_find(&finder->index, name);
    if (found < 0 && host_name_is_local(name))
        return host_index_find(&finder->index, "localhost");
    return found;
}

static bool seat_on_listed(struct arena *arena, struct finder *finder, struct app_group *group,
                           struct error *error)
{
    const App *app = group->first;
    struct rank_group *ranks = &group->ranks;
    if (!finder->seated)
        finder_prepare(arena, finder);
    ranks->seats = ARENA_ARRAY(arena, struct seat, app->n_hosts);
    for (size_t i = 0; i < app->n_hosts; i++) {
        const HostSlots *host = app->hosts[i];
        ptrdiff_t offer = find_offer(finder, host->name);
        if (offer < 0)
            return FAIL(error, STATUS_USAGE, "host %s is not in the DVM", host->name);
        if (finder->offers[offer].slots && finder->seated[offer] != group)
            ranks->seats[ranks->seat_count++] =
                (struct seat){(uint32_t)offer, host->counted ? MIN(host->slots, MAX_RANKS) : 0};
        finder->seated[offer] = group;
    }
    return ranks->seat_count ||
           FAIL(error, STATUS_USAGE, "host %s has no slots", app->hosts[0]->name);
}

static bool seat_anywhere(struct arena *arena, const struct finder *finder,
                          struct rank_group *ranks, struct error *error)
{
    ranks->seats = ARENA_ARRAY(arena, struct seat, finder->offer_count);
    for (uint32_t i = 0; i < finder->offer_count; i++)
        if (finder->offers[i].slots)
            ranks->seats[ranks->seat_count++].offer = i;
    return ranks->seat_count || FAIL(error, STATUS_RUNTIME, "no host of the DVM has a slot");
}

/* Apps with the same list share its counts, as when it was given once for them all. If they need
 * more, it counts again for each further app. */
static void widen_caps(struct app_group *group, const struct allotment *allotment)
{
    struct seat *seats = group->ranks.seats, *end = seats + group->ranks.seat_count;
    uint64_t room = 0;
    for (const struct seat *seat = seats; seat < end; seat++)
        room += seat->cap ? seat->cap / allot_rank_slots(allotment, seat) : MAX_RANKS;
    uint64_t times =
        room && group->asked > room ? MIN(howmany(group->asked, room), group->apps) : 1;
    for (struct seat *seat = seats; seat < end; seat++)
        seat->cap = (uint32_t)MIN(seat->cap * times, MAX_RANKS);
}

/* An app that could go anywhere must not take the slots of one that cannot. */
static int by_choice(const void *a, const void *b)
{
    const struct app_group *first = *(struct app_group *const *)a;
    const struct app_group *second = *(struct app_group *const *)b;
    if (first->ranks.seat_count != second->ranks.seat_count)
        return first->ranks.seat_count < second->ranks.seat_count ? -1 : 1;
    return first->number < second->number ? -1 : 1;
}

bool app_groups_form(struct arena *arena, const JobSpec *spec, const struct host_offer *offers,
                     size_t offer_count, struct app_groups *groups, struct error *error)
{
    *groups = (struct app_groups){0};
    if (!spec->n_apps)
        return FAIL(error, STATUS_USAGE, "the job has no program");
    if (spec->multi_prog)
        gather_lines(arena, spec, groups);
    else
        gather_apps(arena, spec, groups);

    struct finder finder = {offers, offer_count};
    bool ok = true;
    for (size_t i = 0; ok && i < groups->count; i++) {
        struct app_group *group = groups->groups[i];
        ok = group->first->n_hosts ? seat_on_listed(arena, &finder, group, error)
                                   : seat_anywhere(arena, &finder, &group->ranks, error);
        if (ok && group->apps > 1)
            widen_caps(group, &(struct allotment){spec->mapping, offers});
    }
    host_index_clear(&finder.index);
    qsort(groups->groups, groups->count, sizeof(struct app_group *), by_choice);
    return ok;
}
