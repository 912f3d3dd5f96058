#include "brood-pmix/queries.h"

#include "base/containers.h"
#include "base/text.h"
#include "brood-pmix/internals.h"
#include "brood-pmix/job_info.h"
#include "brood-pmix/jobs.h"
#include "brood-pmix/spawn_request.h"
#include "brood-pmix/uplink.h"
#include "brood-pmix/values.h"
#include "model/layout.h"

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
    const pmix_query_t *query; /* libpmix keeps it until the call is done */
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

static bool is_key(const struct key_query *key_query, const char *key)
{
    return text_equal(key_query->result->key, key);
}

static const char *qualifier(const pmix_query_t *query, const char *key)
{
    return info_text(info_find(query->qualifiers, query->nqual, key));
}

static const char *host_asked_about(const pmix_query_t *query)
{
    return qualifier(query, PMIX_HOSTNAME) ? qualifier(query, PMIX_HOSTNAME) : setup->host;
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
        text_append(&names, "%s%s", i ? "," : "", namespace_of(arena, list->jobs[i]->job));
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
            .data.darray = process_table(&key_query->call->arena, list->jobs[0],
                                         is_key(key_query, PMIX_QUERY_LOCAL_PROC_TABLE)
                                             ? host_asked_about(key_query->query)
                                             : NULL)};
    count_down(key_query->call);
}

static uint32_t job_asked_about(const pmix_query_t *query)
{
    const char *nspace = qualifier(query, PMIX_NSPACE);
    const pmix_info_t *proc = info_find(query->qualifiers, query->nqual, PMIX_PROCID);
    if (!nspace && proc && proc->value.type == PMIX_PROC)
        nspace = proc->value.data.proc->nspace;
    return nspace ? job_of_namespace(nspace) : 0;
}

static pmix_value_t array_value(pmix_data_array_t *array)
{
    return (pmix_value_t){.type = PMIX_DATA_ARRAY, .data.darray = array};
}

static void on_namespace_info(void *context, struct frame *reply)
{
    struct key_query *key_query = context;
    struct arena *arena = &key_query->call->arena;
    const JobList *list = job_list_of(reply);
    uint32_t wanted = job_asked_about(key_query->query);
    pmix_info_t *rows = ARENA_ARRAY(arena, pmix_info_t, list ? list->n_jobs : 0);
    size_t count = 0;
    for (size_t i = 0; list && i < list->n_jobs; i++) {
        const JobInfo *job = list->jobs[i];
        if (wanted && job->job != wanted)
            continue;
        pmix_info_t row[] = {INFO_TEXT(PMIX_NSPACE, namespace_of(arena, job->job)),
                             INFO_TEXT(PMIX_CMD_LINE, arena_strdup(arena, job->command))};
        rows[count++] = INFO_ARRAY(
            PMIX_QUERY_NAMESPACE_INFO,
            data_array(arena, PMIX_INFO, arena_copy(arena, row, sizeof row), COUNT_OF(row)));
    }
    if (list)
        key_query->result->value = array_value(data_array(arena, PMIX_INFO, rows, count));
    count_down(key_query->call);
}

static pmix_value_t peers_on(struct arena *arena, uint32_t job, const char *host)
{
    const Layout *layout = jobs_layout(job);
    uint32_t index = 0;
    while (index < layout->n_hosts && !text_equal(layout_host_name(arena, layout, index), host))
        index++;
    uint32_t count = index < layout->n_hosts ? layout_rank_count(layout, index) : 0;
    const uint32_t *ranks = count ? layout_ranks_on_host(arena, layout, index) : NULL;
    pmix_proc_t *peers = ARENA_ARRAY(arena, pmix_proc_t, count);
    for (uint32_t i = 0; i < count; i++)
        peers[i] = proc_to_pmix(job, ranks[i]);
    return array_value(data_array(arena, PMIX_PROC, peers, count));
}

static void resolve(void *context)
{
    struct key_query *key_query = context;
    struct arena *arena = &key_query->call->arena;
    uint32_t job = job_asked_about(key_query->query);
    if (jobs_layout(job) && is_key(key_query, PMIX_QUERY_RESOLVE_PEERS))
        key_query->result->value = peers_on(arena, job, host_asked_about(key_query->query));
    else if (jobs_layout(job) && is_key(key_query, PMIX_JOB_SIZE))
        key_query->result->value =
            (pmix_value_t){.type = PMIX_UINT32, .data.uint32 = jobs_layout(job)->size};
    else if (jobs_layout(job))
        key_query->result->value = (pmix_value_t){
            .type = PMIX_STRING, .data.string = job_info_host_names(arena, jobs_layout(job))};
    count_down(key_query->call);
}

static pmix_value_t members_of(struct arena *arena, const SetList *list, const char *name)
{
    for (size_t i = 0; name && i < list->n_sets; i++)
        if (text_equal(list->sets[i]->name, name))
            return array_value(
                procs_to_pmix(arena, list->sets[i]->members, list->sets[i]->n_members));
    return (pmix_value_t){.type = PMIX_UNDEF};
}

/* The standard has an array, but PRRTE gives a string with commas, and Open MPI expects that. */
static pmix_value_t names_of(struct arena *arena, const SetList *list)
{
    char *names = NULL;
    for (size_t i = 0; i < list->n_sets; i++)
        text_append(&names, "%s%s", i ? "," : "", list->sets[i]->name);
    return (pmix_value_t){.type = PMIX_STRING, .data.string = text_keep(arena, names)};
}

static void on_sets(void *context, struct frame *reply)
{
    struct key_query *key_query = context;
    struct arena *arena = &key_query->call->arena;
    pmix_value_t *value = &key_query->result->value;
    const SetList *list = reply->envelope->set_list;
    if (reply->envelope->body_case != ENVELOPE__BODY_SET_LIST)
        key_query->call->failure = PMIX_ERR_UNREACH;
    else if (is_key(key_query, PMIX_QUERY_PSET_MEMBERSHIP))
        *value = members_of(arena, list, qualifier(key_query->query, PMIX_PSET_NAME));
    else if (is_key(key_query, PMIX_QUERY_GROUP_MEMBERSHIP))
        *value = members_of(arena, list, qualifier(key_query->query, PMIX_GROUP_ID));
    else if (is_key(key_query, PMIX_QUERY_NUM_PSETS) || is_key(key_query, PMIX_QUERY_NUM_GROUPS))
        *value = (pmix_value_t){.type = PMIX_SIZE, .data.size = list->n_sets};
    else
        *value = names_of(arena, list);
    count_down(key_query->call);
}

/* Each of these leads to one count_down(). */

static void ask_for_namespaces(struct key_query *key_query)
{
    uplink_request(HEAD, PB(list_jobs), NULL, on_namespaces, key_query);
}

static void ask_for_namespace_info(struct key_query *key_query)
{
    uplink_request(HEAD, PB(list_jobs), NULL, on_namespace_info, key_query);
}

static void tell_support(struct key_query *key_query)
{
    char *list = spawn_request_supported(&key_query->call->arena,
                                         is_key(key_query, PMIX_QUERY_DEBUG_SUPPORT));
    key_query->result->value = (pmix_value_t){.type = PMIX_STRING, .data.string = list};
    count_down(key_query->call);
}

/* Another host's is on its loopback interface, and so of no use here. */
static void tell_uri(struct key_query *key_query)
{
    if (text_equal(host_asked_about(key_query->query), setup->host))
        key_query->result->value =
            (pmix_value_t){.type = PMIX_STRING, .data.string = (char *)internals_server_uri()};
    count_down(key_query->call);
}

static void ask_for_table(struct key_query *key_query)
{
    uint32_t job = job_asked_about(key_query->query);
    if (job)
        uplink_request(HEAD, PB(list_jobs, .job = job, .finished = true), NULL, on_job, key_query);
    else
        count_down(key_query->call);
}

static void ask_for_layout(struct key_query *key_query)
{
    pmix_proc_t whole = proc_to_pmix(job_asked_about(key_query->query), EVERY_RANK);
    jobs_need(&whole, 1, resolve, key_query);
}

static void ask_for_named(struct key_query *key_query, bool groups)
{
    pmix_proc_t sender = internals_query_sender(key_query->call->context);
    uplink_request(HEAD, PB(list_sets, .groups = groups, .job = job_of_namespace(sender.nspace)),
                   NULL, on_sets, key_query);
}

static void ask_for_sets(struct key_query *key_query)
{
    ask_for_named(key_query, false);
}

static void ask_for_groups(struct key_query *key_query)
{
    ask_for_named(key_query, true);
}

static void ask(struct call *call, const pmix_query_t *query, const char *key, pmix_info_t *result)
{
    static const struct {
        const char *key;
        void (*ask)(struct key_query *key_query);
    } keys[] = {
        {PMIX_QUERY_NAMESPACES, ask_for_namespaces},
        {PMIX_QUERY_PROC_TABLE, ask_for_table},
        {PMIX_QUERY_LOCAL_PROC_TABLE, ask_for_table},
        {PMIX_QUERY_RESOLVE_NODE, ask_for_layout},
        {PMIX_QUERY_RESOLVE_PEERS, ask_for_layout},
        {PMIX_QUERY_NUM_PSETS, ask_for_sets},
        {PMIX_QUERY_PSET_NAMES, ask_for_sets},
        {PMIX_QUERY_PSET_MEMBERSHIP, ask_for_sets},
        {PMIX_QUERY_NUM_GROUPS, ask_for_groups},
        {PMIX_QUERY_GROUP_NAMES, ask_for_groups},
        {PMIX_QUERY_GROUP_MEMBERSHIP, ask_for_groups},
        {PMIX_QUERY_NAMESPACE_INFO, ask_for_namespace_info},
        {PMIX_JOB_SIZE, ask_for_layout},
        {PMIX_QUERY_SPAWN_SUPPORT, tell_support},
        {PMIX_QUERY_DEBUG_SUPPORT, tell_support},
        {PMIX_SERVER_URI, tell_uri},
    };
    struct key_query *key_query = ARENA_ARRAY(&call->arena, struct key_query, 1);
    *key_query = (struct key_query){call, result, query};
    PMIX_LOAD_KEY(result->key, key);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (text_equal(key, keys[i].key)) {
            call->failure = PMIX_ERR_NOT_FOUND;
            call->missing++;
            keys[i].ask(key_query);
        }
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
