#include "head/names.h"

#include "tree/router.h"

/* The key and the name are in the request that published them. */
static struct entry {
    char *key;
    const Name *name;
    struct frame *request;
} * entries;

/* Lookups that wait for their names, oldest first. */
static struct parked {
    struct frame *request;
    struct trigger *deadline;
} * parked;

static const Name *find(const char *key)
{
    const struct entry *entry = shgetp_null(entries, key);
    return entry ? entry->name : NULL;
}

static void remove_name(const char *key)
{
    struct frame *request = shgets(entries, key).request;
    (void)shdel(entries, key);
    frame_release(request);
}

/* Returns whether it has answered. */
static bool try_lookup(const struct frame *request)
{
    const Lookup *lookup = request->envelope->lookup;
    Name **names = NULL;
    for (size_t i = 0; i < lookup->n_keys; i++)
        if (find(lookup->keys[i]))
            arrput(names, (Name *)find(lookup->keys[i]));
    bool done = !lookup->wait || arrlenu(names) == lookup->n_keys;
    if (done && names)
        answer(request, PB(found, .names = names, .n_names = arrlenu(names)));
    else if (done)
        refuse(request, STATUS_FAILURE, "no such name is published");
    arrfree(names);
    for (size_t i = 0; done && i < lookup->n_keys; i++)
        if (find(lookup->keys[i]) && find(lookup->keys[i])->read_once)
            remove_name(lookup->keys[i]);
    return done;
}

static void unpark(ptrdiff_t index)
{
    trigger_destroy(parked[index].deadline);
    frame_release(parked[index].request);
    arrdel(parked, index);
}

static void on_deadline(void *request)
{
    refuse(request, STATUS_TIMEOUT, "the name was not published in time");
    ptrdiff_t index = 0;
    while (parked[index].request != request)
        index++;
    unpark(index);
}

void names_take_lookup(struct frame *request)
{
    if (try_lookup(request))
        return;
    struct parked waiting = {frame_hold(request), trigger_timer(on_deadline, request)};
    if (request->envelope->lookup->timeout_s)
        trigger_after(waiting.deadline, request->envelope->lookup->timeout_s * 1000ULL);
    arrput(parked, waiting);
}

void names_take_publish(struct frame *request)
{
    const Publish *publish = request->envelope->publish;
    for (size_t i = 0; i < publish->n_names; i++) {
        if (find(publish->names[i]->key)) {
            refuse(request, STATUS_FAILURE, "%s is published already", publish->names[i]->key);
            return;
        }
    }
    for (size_t i = 0; i < publish->n_names; i++) {
        const Name *name = publish->names[i];
        struct job *job = name->publisher ? job_find(name->publisher->job) : NULL;
        if (find(name->key) || (job && !job->run))
            continue;
        if (job)
            job->run->has_names = true;
        /* shputs() evaluates its argument twice. */
        struct entry entry = {name->key, name, frame_hold(request)};
        shputs(entries, entry);
    }
    answer_ok(request);
    for (ptrdiff_t i = 0; i < arrlen(parked); i++)
        if (try_lookup(parked[i].request))
            unpark(i--);
}

static bool is_published_by(const Name *name, uint32_t job, uint32_t rank)
{
    return name && name->publisher && name->publisher->job == job &&
           (rank == EVERY_RANK || name->publisher->rank == rank);
}

static void remove_all_of(uint32_t job, uint32_t rank)
{
    for (ptrdiff_t i = shlen(entries) - 1; i >= 0; i--)
        if (is_published_by(entries[i].name, job, rank))
            remove_name(entries[i].key);
}

void names_take_unpublish(const struct frame *request)
{
    const Unpublish *unpublish = request->envelope->unpublish;
    const Proc *publisher = unpublish->publisher ? unpublish->publisher : PB(proc);
    bool all_found = true;
    if (!unpublish->n_keys)
        remove_all_of(publisher->job, publisher->rank);
    for (size_t i = 0; i < unpublish->n_keys; i++) {
        bool found = is_published_by(find(unpublish->keys[i]), publisher->job, EVERY_RANK);
        if (found)
            remove_name(unpublish->keys[i]);
        all_found &= found;
    }
    if (all_found)
        answer_ok(request);
    else
        refuse(request, STATUS_FAILURE, "the job has published no such name");
}

static const Lookup *lookup_of(const struct parked *waiting, const struct job *job)
{
    const Lookup *lookup = waiting->request->envelope->lookup;
    return lookup->asker && lookup->asker->job == job->id ? lookup : NULL;
}

void names_drop_job(const struct job *job)
{
    if (job->run->has_names)
        remove_all_of(job->id, EVERY_RANK);
    for (ptrdiff_t i = arrlen(parked) - 1; i >= 0; i--) {
        if (lookup_of(&parked[i], job)) {
            refuse(parked[i].request, STATUS_FAILURE, "the job has ended");
            unpark(i);
        }
    }
}

const Lookup *names_awaited_by(const struct job *job)
{
    FOR_EACH (waiting, parked)
        if (lookup_of(waiting, job))
            return lookup_of(waiting, job);
    return NULL;
}
