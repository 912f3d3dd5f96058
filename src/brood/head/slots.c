#include "head/slots.h"

#include "head/gpus.h"
#include "head/hosts.h"
#include "head/slot_table.h"
#include "model/layout.h"

struct family_slots family_slots_on(struct family *family, uint32_t daemon)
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
    slot_table_update(family->root->head, after.key);
}

uint32_t family_usize(const struct job *job)
{
    return *job->head->dvm->name ? job->run->spec->context->usize : 0;
}

uint32_t slots_to_reserve(const struct job *job)
{
    return job->parent || job->run->spec->overlap ? 0 : family_usize(job);
}

static void reserve(struct family *family, uint32_t wanted)
{
    for (ptrdiff_t i = 0; i < hmlen(family->slots_by_daemon); i++) {
        struct family_slots own = family->slots_by_daemon[i];
        own.reserved = MIN(wanted, own.busy);
        wanted -= own.reserved;
        set_family_slots(family, own);
    }
    const struct host_table *table = &slot_table_of(family->root->head)->table;
    for (size_t position = 0;
         wanted && (position = host_table_next_free(table, position, 1)) < arrlenu(table->hosts);
         position++) {
        struct family_slots own = family_slots_on(family, table->hosts[position].daemon);
        uint32_t more = MIN(wanted, table->hosts[position].free);
        own.reserved += more;
        wanted -= more;
        set_family_slots(family, own);
    }
}

/* These two are for all that the job's layout has on its host number `index`. */

static void take_on_host(struct job *job, size_t index)
{
    const Layout *layout = job->run->launch.layout;
    struct family_slots own = family_slots_on(job->family, layout_daemon(layout, index));
    own.busy += layout_slots(layout, index);
    set_family_slots(job->family, own);
    gpus_take(job, index);
}

static void give_back_on_host(struct job *job, size_t index)
{
    const Layout *layout = job->run->launch.layout;
    struct family_slots own = family_slots_on(job->family, layout_daemon(layout, index));
    own.busy -= layout_slots(layout, index);
    set_family_slots(job->family, own);
    gpus_give_back(job, index);
}

void slots_take(struct job *job)
{
    for (size_t i = 0; i < job->run->launch.layout->n_hosts; i++)
        take_on_host(job, i);
    if (slots_to_reserve(job))
        reserve(job->family, slots_to_reserve(job));
}

void slots_give_back(struct job *job, const struct job_node *node)
{
    give_back_on_host(job, (size_t)(node - job->run->nodes));
}

void slots_unreserve(struct family *family)
{
    for (ptrdiff_t i = 0; i < hmlen(family->slots_by_daemon); i++) {
        struct family_slots own = family->slots_by_daemon[i];
        own.reserved = 0;
        set_family_slots(family, own);
    }
}

void slots_suppose_started(struct job *job, bool started)
{
    for (size_t i = 0; i < job->run->launch.layout->n_hosts; i++)
        (started ? take_on_host : give_back_on_host)(job, i);
}

void slots_suppose_ended(struct family *family, bool ended)
{
    struct head *head = family->root->head;
    for (ptrdiff_t i = 0; i < hmlen(family->slots_by_daemon); i++) {
        struct family_slots own = family->slots_by_daemon[i];
        uint32_t taken = MAX(own.reserved, own.busy), *used = &hosts_all(head)[own.key].used;
        *used = ended ? *used - taken : *used + taken;
        slot_table_update(head, own.key);
    }
    const struct job *job;
    TAILQ_FOREACH (job, &family->jobs, in_family)
        FOR_EACH (node, job->run ? job->run->nodes : NULL)
            if (!node->finished)
                (ended ? gpus_give_back : gpus_take)(job, (size_t)(node - job->run->nodes));
}
