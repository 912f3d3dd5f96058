#include "brood-pmix/holds.h"

#include "base/containers.h"
#include "base/text.h"
#include "brood-pmix/events.h"
#include "brood-pmix/uplink.h"

static const struct {
    const char *key;
    HoldAt at;
} PLACES[] = {{PMIX_DEBUG_STOP_ON_EXEC, HOLD_AT__ON_EXEC},
              {PMIX_DEBUG_STOP_IN_INIT, HOLD_AT__IN_INIT},
              {PMIX_DEBUG_STOP_IN_APP, HOLD_AT__IN_APP}};

static struct {
    uint32_t key; /* the job */
    uint32_t value;
} * held_so_far;

static bool means_all_ranks(const pmix_info_t *info)
{
    return info_is_true(info) || info_number(info) == PMIX_RANK_WILDCARD ||
           (info_text(info) && text_equal(info->key, PMIX_DEBUG_STOP_IN_APP));
}

bool holds_read(struct arena *arena, const pmix_info_t *infos, size_t count, Hold **hold,
                struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(PLACES) && !*hold; i++) {
        const pmix_info_t *info = info_find(infos, count, PLACES[i].key);
        if (!info || (info->value.type == PMIX_BOOL && !info_is_true(info)))
            continue;
        if (!means_all_ranks(info))
            return FAIL(error, STATUS_USAGE, "brood supports %s only for all ranks of a job",
                        info->key);
        *hold = PB_IN(arena, hold, .at = PLACES[i].at,
                      .breakpoint = arena_strdup(arena, info_text(info) ? info_text(info) : ""));
    }
    return true;
}

void holds_set_debugger(struct arena *arena, Hold *hold, const pmix_proc_t *debugger)
{
    if (!hold)
        return;
    hold->nspace = arena_strdup(arena, debugger->nspace);
    hold->rank = debugger->rank;
    hold->daemon = setup->daemon;
}

bool holds_describe(const Hold *hold, pmix_info_t *info)
{
    if (!hold || hold->at == HOLD_AT__ON_EXEC)
        return false;
    if (hold->at == HOLD_AT__IN_INIT)
        *info = INFO_RANK(PMIX_DEBUG_STOP_IN_INIT, PMIX_RANK_WILDCARD);
    else if (text_given(hold->breakpoint))
        *info = INFO_TEXT(PMIX_DEBUG_STOP_IN_APP, hold->breakpoint);
    else
        *info = INFO_BOOL(PMIX_DEBUG_STOP_IN_APP, true);
    return true;
}

void holds_take_ready(const pmix_proc_t *rank)
{
    Proc proc = proc_from_pmix(rank);
    if (proc.job)
        endpoint_send(uplink, LOCAL(PORT_NODE), PB(rank_held, .proc = &proc), NULL);
}

/* It names no affected process, as debuggers differ in the one that they register for. */
static void raise_ready(const HostHeld *held)
{
    pmix_proc_t job = proc_to_pmix(held->job, EVERY_RANK), debugger;
    PMIX_LOAD_PROCID(&debugger, held->hold->nspace, held->hold->rank);
    pmix_info_t infos[] = {INFO_TEXT(PMIX_NSPACE, job.nspace),
                           INFO_BOOL(PMIX_EVENT_NON_DEFAULT, true),
                           INFO(PMIX_EVENT_TIMESTAMP, PMIX_TIME, time, time(NULL))};
    events_raise_for(PMIX_READY_FOR_DEBUG, &debugger, 1, infos, COUNT_OF(infos));
}

void holds_take_host(const HostHeld *held)
{
    uint32_t ranks = hmget(held_so_far, held->job) + held->ranks;
    hmput(held_so_far, held->job, ranks);
    if (ranks < held->job_ranks)
        return;
    holds_forget(held->job);
    raise_ready(held);
}

void holds_forget(uint32_t job)
{
    (void)hmdel(held_so_far, job);
}
