#include "brood-pmix/deaths.h"

#include "base/containers.h"
#include "brood-pmix/events.h"
#include "brood-pmix/jobs.h"

struct dead_rank {
    uint32_t job, rank;
};

static struct {
    struct dead_rank key;
    bool value;
} * dead;

/* Open MPI takes each attribute that is a process for one that has died, and aborts if it gets the
 * event without ULFM. So only the family is in its range. */
static void raise_death(const Died *died, uint32_t rank, const pmix_proc_t *family)
{
    pmix_proc_t name = proc_to_pmix(died->job, rank);
    pmix_info_t infos[] = {INFO(PMIX_EVENT_AFFECTED_PROC, PMIX_PROC, proc, &name),
                           INFO(PMIX_EXIT_CODE, PMIX_INT, integer, (int)died->status),
                           INFO_BOOL(PMIX_EVENT_NON_DEFAULT, true)};
    bool signalled = died->status > STATUS_SIGNAL_BASE;
    events_raise_for(signalled ? PMIX_ERR_PROC_ABORTED_BY_SIG : PMIX_ERR_PROC_TERM_WO_SYNC, family,
                     arrlenu(family), infos, COUNT_OF(infos) - 1);
    /* PRRTE's word for that, which Open MPI does not know. */
    if (!signalled)
        events_raise_for(PMIX_ERR_EXIT_NONZERO_TERM, family, arrlenu(family), infos,
                         COUNT_OF(infos));
}

void deaths_take(const Died *died)
{
    pmix_proc_t *family = NULL;
    for (size_t i = 0; i < died->n_family; i++)
        arrput(family, proc_to_pmix(died->family[i], EVERY_RANK));
    for (size_t i = 0; i < died->n_ranks; i++) {
        struct dead_rank key = {died->job, died->ranks[i]};
        if (jobs_layout(died->job)) /* or else no Forget would come */
            hmput(dead, key, true);
        raise_death(died, key.rank, family);
    }
    arrfree(family);
}

bool deaths_include(const pmix_proc_t *name)
{
    if (!hmlen(dead))
        return false;
    struct dead_rank key = {job_of_namespace(name->nspace), name->rank};
    return hmget(dead, key);
}

void deaths_forget(uint32_t job)
{
    for (ptrdiff_t i = hmlen(dead) - 1; i >= 0; i--) {
        struct dead_rank key = dead[i].key;
        if (key.job == job)
            (void)hmdel(dead, key);
    }
}
