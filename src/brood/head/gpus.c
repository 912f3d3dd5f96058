#include "head/gpus.h"

#include "head/jobs.h"
#include "head/output.h"
#include "model/debugging.h"
#include "model/layout.h"

struct gpus {
    struct {
        uint32_t key;    /* a daemon */
        uint32_t *value; /* a growing array: the shares of each of its devices */
    } * held;
};

static struct gpus *gpus_of(struct head *head)
{
    if (!head->gpus)
        head->gpus = NEW(struct gpus);
    return head->gpus;
}

void gpus_destroy(struct head *head)
{
    struct gpus *gpus = head->gpus;
    if (!gpus)
        return;
    for (ptrdiff_t i = 0; i < hmlen(gpus->held); i++)
        arrfree(gpus->held[i].value);
    hmfree(gpus->held);
    free(gpus);
}

struct gpu_pool gpus_of_host(struct head *head, const struct host *host)
{
    struct gpu_pool pool = gpu_pool_of(host->wanted.gpus, &host->shape);
    if (!pool.count)
        return pool;
    struct gpus *gpus = gpus_of(head);
    pool.held = hmget(gpus->held, host->daemon);
    /* The head's host keeps its daemon when it is removed, and may come back with more devices. */
    while (arrlenu(pool.held) < pool.count)
        arrput(pool.held, 0);
    hmput(gpus->held, host->daemon, pool.held);
    return pool;
}

static void add_shares(const struct job *job, size_t index, int sign)
{
    const Layout *layout = job->run->launch.layout;
    const Mapping *mapping = job->run->spec->mapping;
    if (!gpu_amount_devices(mapping))
        return;
    uint32_t *held = hmget(job->head->gpus->held, layout_daemon(layout, index));
    const uint8_t *devices = layout_gpus_of(layout, mapping, (uint32_t)index, 0);
    for (uint32_t i = 0; i < layout_rank_count(layout, index) * gpu_amount_devices(mapping); i++)
        held[devices[i]] += (uint32_t)(sign * (int)gpu_amount_of_each(mapping));
}

void gpus_take(const struct job *job, size_t index)
{
    add_shares(job, index, 1);
}

void gpus_give_back(const struct job *job, size_t index)
{
    add_shares(job, index, -1);
}

/* Whether only the hosts have set its size, and nothing says that the other GPUs are for spawns. */
static bool wants_all_gpus(const struct job *job)
{
    const JobSpec *spec = job->run->spec;
    for (size_t i = 0; i < spec->n_apps; i++)
        if (spec->apps[i]->count)
            return false;
    return gpu_amount_devices(spec->mapping) && !job->parent && !spec->multi_prog &&
           !spec->mapping->per_object && !spec->mapping->spawn_gpu_shares;
}

static uint32_t devices_used(const Layout *layout, const Mapping *mapping, uint32_t index)
{
    bool seen[MAX_GPUS] = {0};
    uint32_t used = 0;
    const uint8_t *devices = layout_gpus_of(layout, mapping, index, 0);
    for (uint32_t i = 0; i < layout_rank_count(layout, index) * gpu_amount_devices(mapping); i++) {
        used += !seen[devices[i]];
        seen[devices[i]] = true;
    }
    return used;
}

void gpus_tell_of_unused(struct job *job)
{
    if (!wants_all_gpus(job))
        return;
    const Layout *layout = job->run->launch.layout;
    const Mapping *mapping = job->run->spec->mapping;
    for (uint32_t i = 0; i < layout->n_hosts; i++) {
        const struct host *host = &hosts_all(job->head)[layout_daemon(layout, i)];
        uint32_t count = gpus_of_host(job->head, host).count;
        uint32_t used = devices_used(layout, mapping, i), taken = layout_slots(layout, i);
        bool lacks_slots = taken + taken / layout_rank_count(layout, i) > host->slots;
        if (lacks_slots && used + gpu_amount_devices(mapping) <= count) {
            job_notice(job,
                       "job %u uses %u of the %u GPUs on %s, for lack of slots; -n or -ppn sets "
                       "the number of ranks",
                       job->id, used, count, host->wanted.name);
            return;
        }
    }
}

void gpus_inherit_amount(struct head *head, const Submit *submit)
{
    const struct job *parent = submit->parent ? job_find(head, submit->parent->job) : NULL;
    Mapping *mapping = submit->spec->mapping;
    if (!parent || !parent->family->request || mapping->gpu_shares ||
        debugging_is_daemon_job(submit->spec))
        return;
    const Mapping *root = parent->family->request->envelope->submit->spec->mapping;
    mapping->gpu_shares = root->spawn_gpu_shares ? root->spawn_gpu_shares : root->gpu_shares;
}
