#include "head/names.h"

/* The key and the name are in the request that published them. */
struct published {
    char *key;
    const Name *name;
    struct frame *request;
};

struct lookup {
    struct head *head;
    struct frame *request;
    struct loop_event *deadline;
};

static const Name *find(struct head *head, const char *key)
{
    const struct published *entry = shgetp_null(head->names, key);
    return entry ? entry->name : NULL;
}

static void remove_name(struct head *head, const char *key)
{
    struct frame *request = shgets(head->names, key).request;
    (void)shdel(head->names, key);
    frame_release(request);
}

/* Returns whether it has replied. */
static bool try_lookup(struct head *head, const struct frame *request)
{
    const Lookup *lookup = request->envelope->lookup;
    Name **names = NULL;
    for (size_t i = 0; i < lookup->n_keys; i++)
        if (find(head, lookup->keys[i]))
            arrput(names, (Name *)find(head, lookup->keys[i]));
    bool done = !lookup->wait || arrlenu(names) == lookup->n_keys;
    if (done && names)
        reply_with(head->endpoint, request, PB(found, .names = names, .n_names = arrlenu(names)));
    else if (done)
        reply_errorf(head->endpoint, request, STATUS_FAILURE, "no such name is published");
    arrfree(names);
    for (size_t i = 0; done && i < lookup->n_keys; i++)
        if (find(head, lookup->keys[i]) && find(head, lookup->keys[i])->read_once)
            remove_name(head, lookup->keys[i]);
    return done;
}

static void drop_lookup(struct head *head, ptrdiff_t index)
{
    struct lookup *lookup = head->lookups[index];
    arrdel(head->lookups, index);
    loop_event_destroy(lookup->deadline);
    frame_release(lookup->request);
    free(lookup);
}

static void on_deadline(void *context)
{
    struct lookup *lookup = context;
    struct head *head = lookup->head;
    reply_errorf(head->endpoint, lookup->request, STATUS_TIMEOUT,
                 "the name was not published in time");
    ptrdiff_t index = 0;
    while (head->lookups[index] != lookup)
        index++;
    drop_lookup(head, index);
}

void names_take_lookup(struct head *head, struct frame *request)
{
    if (try_lookup(head, request))
        return;
    struct lookup *lookup = NEW(struct lookup);
    *lookup = (struct lookup){head, frame_hold(request), loop_timer(on_deadline, lookup)};
    if (request->envelope->lookup->timeout_s)
        loop_event_after(lookup->deadline, request->envelope->lookup->timeout_s * 1000ULL);
    arrput(head->lookups, lookup);
}

void names_take_publish(struct head *head, struct frame *request)
{
    const Publish *publish = request->envelope->publish;
    for (size_t i = 0; i < publish->n_names; i++) {
        if (find(head, publish->names[i]->key)) {
            reply_errorf(head->endpoint, request, STATUS_FAILURE, "%s is published already",
                         publish->names[i]->key);
            return;
        }
    }
    for (size_t i = 0; i < publish->n_names; i++) {
        const Name *name = publish->names[i];
        struct job *job = name->publisher ? job_find(head, name->publisher->job) : NULL;
        if (find(head, name->key) || (job && !job->run))
            continue;
        if (job)
            job->run->has_names = true;
        /* shputs() evaluates its argument twice. */
        struct published entry = {name->key, name, frame_hold(request)};
        shputs(head->names, entry);
    }
    reply_ok(head->endpoint, request);
    for (ptrdiff_t i = 0; i < arrlen(head->lookups); i++)
        if (try_lookup(head, head->lookups[i]->request))
            drop_lookup(head, i--);
}

static bool proc_is(const Proc *proc, uint32_t job, uint32_t rank)
{
    return proc && proc->job == job && (rank == EVERY_RANK || proc->rank == rank);
}

static bool is_published_by(const Name *name, uint32_t job, uint32_t rank)
{
    return name && proc_is(name->publisher, job, rank);
}

static void fail_lookups_of(struct head *head, uint32_t job, uint32_t rank)
{
    for (ptrdiff_t i = arrlen(head->lookups) - 1; i >= 0; i--) {
        const struct frame *request = head->lookups[i]->request;
        if (proc_is(request->envelope->lookup->asker, job, rank)) {
            reply_errorf(head->endpoint, request, STATUS_FAILURE, "the asker has ended");
            drop_lookup(head, i);
        }
    }
}

static void remove_all_of(struct head *head, uint32_t job, uint32_t rank)
{
    for (ptrdiff_t i = shlen(head->names) - 1; i >= 0; i--)
        if (is_published_by(head->names[i].name, job, rank))
            remove_name(head, head->names[i].key);
}

void names_take_unpublish(struct head *head, struct frame *request)
{
    const Unpublish *unpublish = request->envelope->unpublish;
    const Proc *publisher = unpublish->publisher ? unpublish->publisher : PB(proc);
    bool all_found = true;
    if (unpublish->gone)
        fail_lookups_of(head, publisher->job, publisher->rank);
    if (!unpublish->n_keys)
        remove_all_of(head, publisher->job, publisher->rank);
    for (size_t i = 0; i < unpublish->n_keys; i++) {
        bool found = is_published_by(find(head, unpublish->keys[i]), publisher->job, EVERY_RANK);
        if (found)
            remove_name(head, unpublish->keys[i]);
        all_found &= found;
    }
    if (all_found)
        reply_ok(head->endpoint, request);
    else
        reply_errorf(head->endpoint, request, STATUS_FAILURE, "the job has published no such name");
}

void names_drop_job(const struct job *job)
{
    if (job->run->has_names)
        remove_all_of(job->head, job->id, EVERY_RANK);
    fail_lookups_of(job->head, job->id, EVERY_RANK);
}

const Lookup *names_awaited_by(const struct job *job)
{
    FOR_EACH (waiting, job->head->lookups)
        if (proc_is((*waiting)->request->envelope->lookup->asker, job->id, EVERY_RANK))
            return (*waiting)->request->envelope->lookup;
    return NULL;
}

void names_destroy(struct head *head)
{
    while (arrlen(head->lookups))
        drop_lookup(head, 0);
    while (shlen(head->names))
        remove_name(head, head->names[0].key);
    arrfree(head->lookups);
    shfree(head->names);
}
