#include "head/placing.h"

#include "head/hosts.h"
#include "head/slot_table.h"
#include "head/slots.h"
#include "model/layout.h"

/* Which hosts one placement may use. Those where the job has failed to start are never among them.
 */
struct offers {
    bool no_suspects;
    bool drained; /* also those that a user has drained */
};

/* Returns a growing array of the daemons to be given to restore_offers(). */
static uint32_t *change_offers(const struct job *job, struct offers offers)
{
    struct head *head = job->head;
    const struct failed_starts *failed = job->run->failed_starts;
    uint32_t *changed = NULL;
    const uint32_t *drained = offers.drained ? slot_table_of(head)->drained : NULL;
    FOR_EACH (daemon, drained)
        if (hosts_all(head)[*daemon].service != HOST_FAILING)
            arrput(changed, *daemon);
    size_t added = arrlenu(changed);
    FOR_EACH (host, failed ? failed->hosts : NULL)
        arrput(changed, host->daemon);
    FOR_EACH (daemon, offers.no_suspects ? head->suspects : NULL)
        arrput(changed, *daemon);
    for (size_t i = 0; i < arrlenu(changed); i++)
        slot_table_offer(head, changed[i], i < added);
    return changed;
}

static void restore_offers(struct head *head, uint32_t *changed)
{
    FOR_EACH (daemon, changed)
        slot_table_offer(head, *daemon, hosts_all(head)[*daemon].service == HOST_IN_SERVICE);
    arrfree(changed);
}

static struct host_view view_of(const struct job *job)
{
    const struct slot_table *slots = slot_table_of(job->head);
    const struct family *family = job->family;
    struct host_view view = {0};
    FOR_EACH (position, family->origin == HEAD_DAEMON ? slots->beside_head : NULL)
        arrput(view.local, *position);
    if (family->origin != HEAD_DAEMON && slots->position_of[family->origin] != NOWHERE)
        arrput(view.local, slots->position_of[family->origin]);
    for (ptrdiff_t i = 0; family_usize(job) && i < hmlen(family->slots_by_daemon); i++) {
        struct family_slots own = family->slots_by_daemon[i];
        if (own.reserved > own.busy && slots->position_of[own.key] != NOWHERE)
            arrput(view.reservations,
                   ((struct reservation){slots->position_of[own.key], own.reserved - own.busy}));
    }
    return view;
}

static void view_clear(struct host_view *view)
{
    arrfree(view->local);
    arrfree(view->reservations);
}

static enum place_result check_reservation(const struct job *job, enum place_result result,
                                           uint64_t slots, struct error *error)
{
    uint32_t wanted = slots_to_reserve(job);
    if (wanted > slots && job->run->spec->mapping->oversubscribe != OVERSUBSCRIBE__ALLOW) {
        error_set(error, STATUS_USAGE,
                  "--usize %u reserves more than the DVM's %u slots; --oversubscribe allows that",
                  wanted, (unsigned)slots);
        return PLACE_REFUSED;
    }
    return slot_table_free(job->head) < MIN(wanted, slots) ? PLACE_LATER : result;
}

/* One try at placing a job. */
struct trial {
    enum place_mode mode;
    struct arena arena; /* of the layout */
    Layout *layout;
    struct error *error;
};

static enum place_result place_in_view(struct job *job, struct trial *trial, enum place_mode mode,
                                       const struct host_view *view)
{
    struct host_table *table = &slot_table_of(job->head)->table;
    if (!table->hosts) {
        error_set(trial->error, STATUS_RUNTIME, "the DVM has no host left");
        return PLACE_REFUSED;
    }
    arena_clear(&trial->arena);
    enum place_result result = host_table_place(&trial->arena, table, view, job->run->spec, mode,
                                                &trial->layout, trial->error);
    return result == PLACE_REFUSED ? result
                                   : check_reservation(job, result, table->slots, trial->error);
}

/* A family's reserved slots come first. */
static enum place_result place_on_offers(struct job *job, struct trial *trial, struct offers offers)
{
    uint32_t *changed = change_offers(job, offers);
    struct host_view view = view_of(job);
    view.reserved_only = view.reservations;
    enum place_result result =
        view.reserved_only ? place_in_view(job, trial, PLACE_QUEUED, &view) : PLACE_LATER;
    view.reserved_only = false;
    if (result != PLACED)
        result = place_in_view(job, trial, trial->mode, &view);
    struct job_wait *wait = &job->run->wait;
    if (result == PLACE_LATER && !wait->least_slots && !offers.drained)
        wait->least_slots =
            host_table_least_slots(&slot_table_of(job->head)->table, &view, job->run->spec);
    view_clear(&view);
    restore_offers(job->head, changed);
    return result;
}

static bool has_reserved_drained_slots(const struct job *job)
{
    const uint32_t *drained = family_usize(job) ? slot_table_of(job->head)->drained : NULL;
    FOR_EACH (daemon, drained)
        if (family_slots_on(job->family, *daemon).reserved)
            return true;
    return false;
}

/* Draining must not fail a family that runs, so a spawn gets those hosts if it needs them.
 *
 * Trying a job takes time for each of its ranks, and one that waits is tried whenever slots come
 * back. So it is not tried again before enough are free. */
static enum place_result try_place(struct job *job, struct trial *trial)
{
    struct job_wait *wait = &job->run->wait;
    if (wait->host_changes != job->head->host_changes)
        *wait = (struct job_wait){job->head->host_changes};
    if (slot_table_free(job->head) < wait->least_slots)
        return PLACE_LATER;
    bool is_retry = job->run->failed_starts;
    enum place_result result =
        place_on_offers(job, trial, (struct offers){is_retry, has_reserved_drained_slots(job)});
    if (result == PLACE_REFUSED && (is_retry || (job->parent && slot_table_of(job->head)->drained)))
        result = place_on_offers(job, trial, (struct offers){.drained = job->parent});
    return result;
}

/* As if the hosts' slots were idle. */
static enum place_result place_overlapping(struct job *job, struct error *error)
{
    struct run *run = job->run;
    const struct host_table *table = &slot_table_of(job->head)->table;
    size_t count = arrlenu(table->hosts);
    struct host_resources *idle =
        arena_copy(&run->layout_arena, table->hosts, count * sizeof *idle);
    for (size_t i = 0; i < count; i++) {
        idle[i].free = idle[i].slots = hosts_all(job->head)[idle[i].daemon].slots;
        idle[i].excess = 0;
    }
    struct host_view view = view_of(job);
    FOR_EACH (position, view.local)
        idle[*position].local = true;
    view_clear(&view);
    enum place_result result = place_job(&run->layout_arena, run->spec, idle, count, PLACE_NOW,
                                         &run->launch.layout, error);
    if (result == PLACED)
        run->launch.layout->n_slot_runs = 0;
    return result;
}

static void name_drained_host(struct head *head, struct error *error)
{
    const struct slot_table *slots = slot_table_of(head);
    if (!slots->drained)
        return;
    struct error plain = *error;
    error_set(error, plain.status, "%s; host %s%s drained", plain.text,
              host_name(head, *slots->drained),
              arrlen(slots->drained) > 1 ? " and others are" : " is");
}

enum place_result job_place(struct job *job, enum place_mode mode, struct error *error)
{
    struct run *run = job->run;
    if (run->spec->overlap && slot_table_of(job->head)->table.hosts)
        return place_overlapping(job, error);
    if (run->failed_starts && run->failed_starts->unforgotten)
        return PLACE_LATER;
    struct trial trial = {mode, .error = error};
    enum place_result result = try_place(job, &trial);
    if (result == PLACE_REFUSED)
        name_drained_host(job->head, error);
    arena_clear(result == PLACED ? &run->layout_arena : &trial.arena);
    if (result == PLACED) {
        run->layout_arena = trial.arena;
        run->launch.layout = trial.layout;
    }
    return result;
}

enum place_result job_try_placing(struct job *job)
{
    struct trial trial = {PLACE_QUEUED, .error = &(struct error){0}};
    enum place_result result = try_place(job, &trial);
    arena_clear(&trial.arena);
    return result;
}

bool job_needs_drained_hosts(struct job *job)
{
    struct trial trial = {PLACE_QUEUED, .error = &(struct error){0}};
    bool fits = slot_table_of(job->head)->drained &&
                place_on_offers(job, &trial, (struct offers){.drained = true}) != PLACE_REFUSED;
    arena_clear(&trial.arena);
    return fits;
}

static bool has_failed_on(const struct job *job, uint32_t daemon)
{
    FOR_EACH (host, job->run->failed_starts ? job->run->failed_starts->hosts : NULL)
        if (host->daemon == daemon)
            return true;
    return false;
}

bool job_close_hosts(const struct job *job)
{
    struct slot_table *slots = slot_table_of(job->head);
    if (slots_to_reserve(job) || !slots->table.free)
        return false;
    struct host_view view = view_of(job);
    uint32_t *daemons = NULL;
    bool uses_all = host_table_list_usable(&slots->table, &view, job->run->spec, &daemons);
    FOR_EACH (host, uses_all && job->run->failed_starts ? slots->table.hosts : NULL)
        arrput(daemons, host->daemon);
    FOR_EACH (daemon, daemons)
        if (!has_failed_on(job, *daemon))
            slot_table_close(job->head, *daemon);
    bool closes_all = uses_all && !daemons;
    arrfree(daemons);
    view_clear(&view);
    return !closes_all && slots->table.free;
}
