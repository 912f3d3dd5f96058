#include "brood-pmix/queries.h"

#include "base/containers.h"
#include "base/text.h"
#include "brood-pmix/uplink.h"
#include "brood-pmix/values.h"
#include "model/namespace.h"

/* One call, which may hold many keys. */
struct call {
    struct arena arena;
    size_t keys, missing;
    pmix_status_t failure;
    pmix_info_t *results; /* one for each key; one without a value has no type */
    pmix_info_cbfunc_t done;
    void *context;
};

struct key_query {
    struct call *call;
    pmix_info_t *result;
    const char *host; /* of a process table; NULL for all */
};

static void call_destroy(void *context)
{
    struct call *call = context;
    arena_clear(&call->arena);
    free(call);
}

static void count_down(struct call *call)
{
    if (--call->missing)
        return;
    size_t count = 0;
    for (size_t i = 0; i < call->keys; i++)
        if (call->results[i].value.type != PMIX_UNDEF)
            call->results[count++] = call->results[i];
    pmix_status_t status = !count               ? call->failure
                           : count < call->keys ? PMIX_QUERY_PARTIAL_SUCCESS
                                                : PMIX_SUCCESS;
    call->done(status, count ? call->results : NULL, count, call->context, call_destroy, call);
}

static const JobList *job_list_of(const struct frame *reply)
{
    const Envelope *envelope = reply->envelope;
    return envelope->body_case == ENVELOPE__BODY_JOB_LIST ? envelope->job_list : NULL;
}

static void on_namespaces(void *context, struct frame *reply)
{
    struct key_query *key_query = context;
    struct arena *arena = &key_query->call->arena;
    const JobList *list = job_list_of(reply);
    char *names = NULL;
    for (size_t i = 0; list && i < list->n_jobs; i++)
        text_append(&names, "%s%s", i ? "," : "",
                    namespace_format(arena, setup->unique, list->jobs[i]->job));
    key_query->result->value =
        (pmix_value_t){.type = PMIX_STRING, .data.string = text_keep(arena, names)};
    count_down(key_query->call);
}

static pmix_proc_state_t state_of(const RankInfo *rank)
{
    if (rank->exited)
        return rank->status ? PMIX_PROC_STATE_TERM_NON_ZERO : PMIX_PROC_STATE_TERMINATED;
    if (!rank->pid)
        return PMIX_PROC_STATE_LAUNCH_UNDERWAY;
    return rank->stage == STAGE__IN_PMIX ? PMIX_PROC_STATE_CONNECTED : PMIX_PROC_STATE_RUNNING;
}

static pmix_data_array_t *process_table(struct arena *arena, const JobInfo *job, const char *host)
{
    pmix_proc_info_t *rows = ARENA_ARRAY(arena, pmix_proc_info_t, job->n_ranks);
    size_t count = 0;
    for (size_t i = 0; i < job->n_ranks; i++) {
        const RankInfo *rank = job->ranks[i];
        if (!host || text_equal(host, rank->host))
            rows[count++] =
                (pmix_proc_info_t){.proc = proc_to_pmix(job->job, rank->rank),
                                   .hostname = arena_strdup(arena, rank->host),
                                   .executable_name = arena_strdup(arena, rank->program),
                                   .pid = (pid_t)rank->pid,
                                   .exit_code = (int)rank->status,
                                   .state = state_of(rank)};
    }
    return data_array(arena, PMIX_PROC_INFO, rows, count);
}

static void on_job(void *context, struct frame *reply)
{
    struct key_query *key_query = context;
    const JobList *list = job_list_of(reply);
    if (list && list->n_jobs)
        key_query->result->value = (pmix_value_t){
            .type = PMIX_DATA_ARRAY,
            .data.darray = process_table(&key_query->call->arena, list->jobs[0], key_query->host)};
    count_down(key_query->call);
}

static uint32_t job_asked_about(const pmix_query_t *query)
{
    const char *nspace = info_text(info_find(query->qualifiers, query->nqual, PMIX_NSPACE));
    const pmix_info_t *proc = info_find(query->qualifiers, query->nqual, PMIX_PROCID);
    if (!nspace && proc && proc->value.type == PMIX_PROC)
        nspace = proc->value.data.proc->nspace;
    return nspace ? namespace_job(setup->unique, nspace) : 0;
}

static void ask(struct call *call, const pmix_query_t *query, const char *key, pmix_info_t *result)
{
    struct key_query *key_query = ARENA_ARRAY(&call->arena, struct key_query, 1);
    *key_query = (struct key_query){call, result};
    PMIX_LOAD_KEY(result->key, key);
    if (text_equal(key, PMIX_QUERY_LOCAL_PROC_TABLE)) {
        const char *host = info_text(info_find(query->qualifiers, query->nqual, PMIX_HOSTNAME));
        key_query->host = arena_strdup(&call->arena, host ? host : setup->host);
    }
    if (text_equal(key, PMIX_QUERY_NAMESPACES)) {
        call->missing++;
        uplink_request(HEAD, PB(list_jobs), NULL, on_namespaces, key_query);
    } else if (key_query->host || text_equal(key, PMIX_QUERY_PROC_TABLE)) {
        uint32_t job = job_asked_about(query);
        call->failure = PMIX_ERR_NOT_FOUND;
        if (!job)
            return;
        call->missing++;
        uplink_request(HEAD, PB(list_jobs, .job = job, .finished = true), NULL, on_job, key_query);
    }
}

static pmix_status_t on_query(pmix_proc_t *caller, pmix_query_t *queries, size_t count,
                              pmix_info_cbfunc_t done, void *context)
{
    struct call *call = NEW(struct call);
    *call = (struct call){
        .missing = 1, .failure = PMIX_ERR_NOT_SUPPORTED, .done = done, .context = context};
    for (size_t i = 0; i < count; i++)
        call->keys += count_strings(queries[i].keys);
    pmix_info_t *result = call->results = ARENA_ARRAY(&call->arena, pmix_info_t, call->keys);
    for (size_t i = 0; i < count; i++)
        for (char **key = queries[i].keys; key && *key; key++)
            ask(call, &queries[i], *key, result++);
    count_down(call);
    return PMIX_SUCCESS;
}

void queries_serve(pmix_server_module_t *module)
{
    module->query = on_query;
}
