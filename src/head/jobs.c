#include "head/jobs.h"

#include <string.h>

#include "base/text.h"
#include "tree/router.h"

enum {
    REMEMBERED_JOBS = 4096,
    REMEMBERED_OUTPUT = 4 << 20,
    LONGEST_COMMAND = 200,
};

static struct {
    struct {
        uint32_t key;
        struct job *value;
    } * by_id;
    uint32_t last_id;
    uint8_t *statuses; /* of each concluded job with its descendants, by number */
    struct job_list past;
    size_t past_count;
    TAILQ_HEAD(, family) with_history;
    size_t past_output;
} jobs = {.past = TAILQ_HEAD_INITIALIZER(jobs.past),
          .with_history = TAILQ_HEAD_INITIALIZER(jobs.with_history)};

struct job *job_find(uint32_t id)
{
    return hmget(jobs.by_id, id);
}

bool job_is_forgotten(uint32_t id, uint32_t *status)
{
    if (!id || id > jobs.last_id || job_find(id))
        return false;
    *status = jobs.statuses[id];
    return true;
}

struct job *job_find_for(const struct frame *request, uint32_t id)
{
    struct job *job = job_find(id);
    uint32_t status;
    if (job_is_forgotten(id, &status))
        refuse(request, STATUS_USAGE, "job %u has ended with status %u", id, status);
    else if (!job)
        refuse(request, STATUS_USAGE, "there is no job %u", id);
    return job;
}

uint32_t job_next_id(void)
{
    return jobs.last_id + 1;
}

size_t jobs_unconcluded(void)
{
    return hmlenu(jobs.by_id) - jobs.past_count;
}

uint32_t *job_ids(bool concluded_too)
{
    uint32_t *ids = NULL;
    for (ptrdiff_t i = 0; i < hmlen(jobs.by_id); i++)
        if (concluded_too || jobs.by_id[i].value->unfinished)
            arrput(ids, jobs.by_id[i].key);
    numbers_sort(ids, arrlenu(ids));
    return ids;
}

bool job_descends_from(const struct job *job, const struct job *ancestor)
{
    while (job && job != ancestor)
        job = job->parent;
    return job;
}

uint32_t *job_ids_below(const struct job *top)
{
    uint32_t *ids = NULL;
    const struct job *job;
    TAILQ_FOREACH (job, &top->family->jobs, in_family)
        if (job->run && job_descends_from(job, top))
            arrput(ids, job->id);
    return ids;
}

void job_record_status(struct job *job, uint32_t status)
{
    if (!job->status)
        job->status = status;
    for (; job && !job->family_status; job = job->parent)
        job->family_status = status;
}

struct share *job_share(const struct job *job, uint32_t daemon)
{
    return job && job->run ? hmget(job->run->share_of, daemon) : NULL;
}

size_t job_tell_nodes(const struct job *job, uint64_t tag, const void *body, struct blob *bulk)
{
    uint32_t *daemons = NULL;
    FOR_EACH (share, job->run->shares)
        if (!share->finished)
            arrput(daemons, share->daemon);
    size_t count = arrlenu(daemons);
    router_multicast(&(struct letter){HEAD, {.port = PORT_NODE}, tag, body, bulk}, daemons, count);
    arrfree(daemons);
    return count;
}

static char *summarise_command(const JobSpec *spec)
{
    struct arena arena = {0};
    char *text = NULL;
    for (size_t i = 0; i < spec->n_apps && arrlen(text) <= LONGEST_COMMAND; i++)
        text_append(&text, "%s%s", i ? " : " : "",
                    text_shell_join(&arena, spec->apps[i]->argv, spec->apps[i]->n_argv));
    int length = (int)MIN(arrlen(text), LONGEST_COMMAND);
    while (text && (text[length] & 0xc0) == 0x80 && length) /* not inside a UTF-8 character */
        length--;
    char *summary = xprintf("%.*s%s", length, text, length < arrlen(text) ? "..." : "");
    arrfree(text);
    arena_clear(&arena);
    return summary;
}

static struct family *create_family(struct job *root, struct frame *request)
{
    const Submit *submit = request->envelope->submit;
    struct family *family = NEW(struct family);
    *family = (struct family){.root = root,
                              .request = frame_hold(request),
                              .spec = submit->spec,
                              .origin = request->letter.from.daemon,
                              .no_inherit = submit->spec->context->no_inherit,
                              .outlives_owner = submit->outlives_owner};
    TAILQ_INIT(&family->jobs);
    return family;
}

static void complete_from_parent(struct run *run, const struct job *parent)
{
    JobSpec *spec = run->spec;
    const JobSpec *root = parent->family->spec;
    spec->context = root->context;
    if (!*spec->cwd)
        spec->cwd = arena_strdup(&run->arena, parent->run->spec->cwd);
    if (spec->mapping->oversubscribe == OVERSUBSCRIBE__UNSAID)
        spec->mapping->oversubscribe = root->mapping->oversubscribe;
    spec->mapping->hwthreads_as_cpus |= root->mapping->hwthreads_as_cpus;
    spec->mapping->report_bindings |= root->mapping->report_bindings;
}

struct job *job_create(struct frame *request, struct job *parent)
{
    const Submit *submit = request->envelope->submit;
    struct run *run = NEW(struct run);
    *run = (struct run){.request = frame_hold(request), .submit = submit, .spec = submit->spec};
    struct job *job = NEW(struct job);
    *job = (struct job){.id = ++jobs.last_id,
                        .parent = parent,
                        .family = parent ? parent->family : create_family(job, request),
                        .forwarding =
                            *(run->spec->forwarding ? run->spec->forwarding : PB(forwarding)),
                        .command = summarise_command(run->spec),
                        .began_ms = clock_ms(),
                        .run = run};
    if (parent)
        complete_from_parent(run, parent);
    for (struct job *above = job; above; above = above->parent)
        above->unfinished++;
    TAILQ_INSERT_TAIL(&job->family->jobs, job, in_family);
    hmput(jobs.by_id, job->id, job);
    return job;
}

void job_drop_run(struct job *job)
{
    struct run *run = job->run;
    trigger_destroy(run->escalation);
    trigger_destroy(run->probe);
    trigger_destroy(run->peer_check);
    trigger_destroy(run->abort_delay);
    arrfree(run->shares);
    hmfree(run->share_of);
    arrfree(run->known_to_pmix);
    arena_clear(&run->arena);
    arena_clear(&run->layout_arena);
    frame_release(run->request);
    free(run);
    job->run = NULL;
}

static void leave_family(struct job *job)
{
    struct family *family = job->family;
    TAILQ_REMOVE(&family->jobs, job, in_family);
    trigger_destroy(job->timeout);
    job->timeout = NULL;
    if (job->parent)
        return;
    frame_release(family->request);
    family->request = NULL;
    family->spec = NULL;
    hmfree(family->holdings);
    shfree(family->helps);
}

static void forget_output(struct family *family)
{
    if (!history_size(&family->history))
        return;
    TAILQ_REMOVE(&jobs.with_history, family, with_history);
    jobs.past_output -= history_size(&family->history);
    history_clear(&family->history);
}

/* Its descendants were concluded before it, and so are forgotten before it. */
static void forget(struct job *job)
{
    (void)hmdel(jobs.by_id, job->id);
    if (!job->parent) {
        forget_output(job->family);
        free(job->family);
    }
    free(job->command);
    free(job->hosts);
    free(job);
}

void job_discard(struct job *job)
{
    for (struct job *above = job->parent; above; above = above->parent)
        above->unfinished--;
    job_drop_run(job);
    leave_family(job);
    forget(job);
    jobs.last_id--;
}

void job_retire(struct job *job)
{
    struct family *family = job->family;
    leave_family(job);
    if (!job->parent && history_size(&family->history)) {
        history_trim(&family->history);
        TAILQ_INSERT_TAIL(&jobs.with_history, family, with_history);
        jobs.past_output += history_size(&family->history);
        while (jobs.past_output > REMEMBERED_OUTPUT && TAILQ_FIRST(&jobs.with_history) != family)
            forget_output(TAILQ_FIRST(&jobs.with_history));
    }
    if (arrlenu(jobs.statuses) <= job->id)
        arrsetlen(jobs.statuses, job->id + 1);
    jobs.statuses[job->id] = (uint8_t)job->family_status;
    TAILQ_INSERT_TAIL(&jobs.past, job, in_line);
    if (++jobs.past_count > REMEMBERED_JOBS) {
        struct job *oldest = TAILQ_FIRST(&jobs.past);
        TAILQ_REMOVE(&jobs.past, oldest, in_line);
        jobs.past_count--;
        forget(oldest);
    }
}
