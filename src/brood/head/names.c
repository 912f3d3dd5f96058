#include "head/names.h"

/* The key and the name are in the request that published them. */
struct published {
    char *key;
    const Name *name;
    struct frame *request;
    struct run *run; /* of the publisher's job, or NULL for a tool */
};

struct lookup {
    struct head *head;
    struct frame *request;
    struct loop_event *deadline;
    struct run *run;     /* of the asker's job, or NULL for a tool */
    const char *missing; /* the key under which it waits */
};

static const Name *find(struct head *head, const char *key)
{
    const struct published *entry = shgetp_null(head->names, key);
    return entry ? entry->name : NULL;
}

static struct name_key **names_of(struct head *head, struct run *run)
{
    return run ? &run->names : &head->tools_names;
}

static void remove_name(struct head *head, const char *key)
{
    struct published entry = shgets(head->names, key);
    (void)shdel(head->names, key);
    struct name_key **of_publisher = names_of(head, entry.run);
    (void)shdel(*of_publisher, entry.key);
    frame_release(entry.request);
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

static void remove_from(struct lookup ***list, const struct lookup *lookup)
{
    for (ptrdiff_t i = arrlen(*list) - 1; i >= 0; i--)
        if ((*list)[i] == lookup)
            arrdel(*list, i);
    if (!arrlen(*list))
        arrfree(*list);
}

static struct lookup ***lookups_of(struct head *head, struct run *run)
{
    return run ? &run->lookups : &head->tools_lookups;
}

static struct run *run_of(struct head *head, const Proc *proc)
{
    const struct job *job = proc ? job_find(head, proc->job) : NULL;
    return job && job_has_ranks(job) ? job->run : NULL;
}

/* For one that try_lookup() has not replied to, and so lacks a key. */
static void await_missing_key(struct lookup *lookup)
{
    struct head *head = lookup->head;
    char **key = lookup->request->envelope->lookup->keys;
    while (find(head, *key))
        key++;
    lookup->missing = *key;
    if (!head->lookups)
        sh_new_strdup(head->lookups);
    struct lookup **alike = shget(head->lookups, *key);
    arrput(alike, lookup);
    shput(head->lookups, *key, alike);
}

static void destroy_lookup(struct lookup *lookup)
{
    remove_from(lookups_of(lookup->head, lookup->run), lookup);
    loop_event_destroy(lookup->deadline);
    frame_release(lookup->request);
    free(lookup);
}

static void drop_lookup(struct lookup *lookup)
{
    struct head *head = lookup->head;
    remove_from(&shgetp(head->lookups, lookup->missing)->value, lookup);
    if (!shget(head->lookups, lookup->missing))
        (void)shdel(head->lookups, lookup->missing);
    destroy_lookup(lookup);
}

static void retry_lookups(struct head *head, const char *key)
{
    struct lookup **waiting = head->lookups ? shget(head->lookups, key) : NULL;
    if (waiting)
        (void)shdel(head->lookups, key);
    FOR_EACH (lookup, waiting)
        if (try_lookup(head, (*lookup)->request))
            destroy_lookup(*lookup);
        else
            await_missing_key(*lookup);
    arrfree(waiting);
}

static void on_deadline(void *context)
{
    struct lookup *lookup = context;
    reply_errorf(lookup->head->endpoint, lookup->request, STATUS_TIMEOUT,
                 "the name was not published in time");
    drop_lookup(lookup);
}

void names_take_lookup(struct head *head, struct frame *request)
{
    if (try_lookup(head, request))
        return;
    struct lookup *lookup = NEW(struct lookup);
    *lookup = (struct lookup){head, frame_hold(request), loop_timer(on_deadline, lookup),
                              run_of(head, request->envelope->lookup->asker)};
    if (request->envelope->lookup->timeout_s)
        loop_event_after(lookup->deadline, request->envelope->lookup->timeout_s * 1000ULL);
    struct lookup ***of_asker = lookups_of(head, lookup->run);
    arrput(*of_asker, lookup);
    await_missing_key(lookup);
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
        if (find(head, name->key) || (job && !job_has_ranks(job)))
            continue;
        /* shputs() evaluates its argument twice. */
        struct published entry = {name->key, name, frame_hold(request), job ? job->run : NULL};
        shputs(head->names, entry);
        struct name_key **of_publisher = names_of(head, entry.run);
        shput(*of_publisher, name->key, true);
    }
    reply_ok(head->endpoint, request);
    for (size_t i = 0; i < publish->n_names; i++)
        retry_lookups(head, publish->names[i]->key);
}

static bool proc_is(const Proc *proc, uint32_t job, uint32_t rank)
{
    return proc && proc->job == job && (rank == EVERY_RANK || proc->rank == rank);
}

static bool is_published_by(const Name *name, uint32_t job, uint32_t rank)
{
    return name && proc_is(name->publisher, job, rank);
}

static void fail_lookups_of(struct head *head, struct run *run, uint32_t job, uint32_t rank)
{
    struct lookup **all = *lookups_of(head, run), **failed = NULL;
    FOR_EACH (lookup, all)
        if (proc_is((*lookup)->request->envelope->lookup->asker, job, rank))
            arrput(failed, *lookup);
    FOR_EACH (lookup, failed) {
        reply_errorf(head->endpoint, (*lookup)->request, STATUS_FAILURE, "the asker has ended");
        drop_lookup(*lookup);
    }
    arrfree(failed);
}

static void remove_all_of(struct head *head, struct run *run, uint32_t job, uint32_t rank)
{
    /* Removing one moves the last into its place, and never the array. */
    const struct name_key *names = *names_of(head, run);
    for (ptrdiff_t i = shlen(names) - 1; i >= 0; i--)
        if (is_published_by(find(head, names[i].key), job, rank))
            remove_name(head, names[i].key);
}

void names_take_unpublish(struct head *head, struct frame *request)
{
    const Unpublish *unpublish = request->envelope->unpublish;
    const Proc *publisher = unpublish->publisher ? unpublish->publisher : PB(proc);
    bool all_found = true;
    if (unpublish->gone)
        fail_lookups_of(head, run_of(head, publisher), publisher->job, publisher->rank);
    if (!unpublish->n_keys)
        remove_all_of(head, run_of(head, publisher), publisher->job, publisher->rank);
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
    remove_all_of(job->head, job->run, job->id, EVERY_RANK);
    shfree(job->run->names);
    fail_lookups_of(job->head, job->run, job->id, EVERY_RANK);
}

const Lookup *names_awaited_by(const struct job *job)
{
    return job->run->lookups ? job->run->lookups[0]->request->envelope->lookup : NULL;
}

void names_destroy(struct head *head)
{
    for (ptrdiff_t i = 0; i < shlen(head->lookups); i++) {
        FOR_EACH (lookup, head->lookups[i].value)
            destroy_lookup(*lookup);
        arrfree(head->lookups[i].value);
    }
    while (shlen(head->names)) {
        struct name_key **of_publisher = names_of(head, head->names->run);
        remove_name(head, head->names->key);
        if (!shlen(*of_publisher))
            shfree(*of_publisher);
    }
    shfree(head->lookups);
    shfree(head->names);
    shfree(head->tools_names);
}
