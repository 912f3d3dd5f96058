#include "brood-pmix/collectives.h"

#include "base/containers.h"
#include "base/text.h"
#include "brood-pmix/deaths.h"
#include "brood-pmix/groups.h"
#include "brood-pmix/internals.h"
#include "brood-pmix/jobs.h"
#include "brood-pmix/uplink.h"
#include "model/layout.h"

/* One whose Fence has been sent. It has one of the three callbacks. */
struct collective {
    TAILQ_ENTRY(collective) entry;
    char *key;
    pmix_status_t local_status; /* not success if a local member was lost */
    pmix_modex_cbfunc_t done_with_data;
    pmix_op_cbfunc_t done;
    pmix_info_cbfunc_t done_with_group;
    void *context;
    struct loop_event *timeout;
    /* Only for a group. */
    char *group;
    const pmix_proc_t *members; /* libpmix's, if it is being constructed */
    size_t member_count;
};

static TAILQ_HEAD(, collective) sent = TAILQ_HEAD_INITIALIZER(sent);
static uint32_t dropped_job; /* during collectives_drop_job() */

static int compare_members(const void *left, const void *right)
{
    const Proc *a = *(Proc *const *)left, *b = *(Proc *const *)right;
    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    return COMPARE(a->rank, b->rank);
}

static Proc **sorted_procs(struct arena *arena, const pmix_proc_t *names, size_t count)
{
    Proc **procs = ARENA_ARRAY(arena, Proc *, count);
    for (size_t i = 0; i < count; i++) {
        Proc proc = proc_from_pmix(&names[i]);
        procs[i] = arena_copy(arena, &proc, sizeof proc);
    }
    qsort(procs, count, sizeof *procs, compare_members);
    return procs;
}

/* The key is the kind, and each run of ranks as JOB.FIRST+LENGTH. NULL if a member is no rank. */
static Fence *describe(struct arena *arena, FenceKind kind, const pmix_proc_t *names, size_t count)
{
    Proc **members = sorted_procs(arena, names, count);
    if (!count || !members[0]->job)
        return NULL;
    char *key = NULL;
    text_append(&key, "%d", kind);
    for (size_t first = 0, next = 1; first < count; first = next++) {
        while (next < count && members[next]->job == members[first]->job &&
               members[next]->rank == members[next - 1]->rank + 1)
            next++;
        text_append(&key, " %u.%u+%zu", members[first]->job, members[first]->rank, next - first);
    }
    Fence *fence = PB_IN(arena, fence, .kind = kind, .members = members, .n_members = count);
    fence->key = text_keep(arena, key);
    return fence;
}

static bool lists_each_rank(const Fence *fence)
{
    for (size_t i = 0; i < fence->n_members; i++)
        if (fence->members[i]->rank == EVERY_RANK)
            return false;
    return true;
}

/* Open MPI's MPI_Comm_disconnect is a fence that lists ranks one by one and collects no data. */
static bool is_disconnect(const Fence *fence, const pmix_info_t *infos, size_t info_count)
{
    if (fence->kind != FENCE_KIND__FENCE)
        return fence->kind == FENCE_KIND__DISCONNECT;
    return lists_each_rank(fence) && !info_is_true(info_find(infos, info_count, PMIX_COLLECT_DATA));
}

/* The head's reply will still come, and then finds nobody to tell. */
static void time_out(void *context)
{
    struct collective *collective = context;
    if (internals_collective_is_open(collective->context))
        internals_fail_collective(collective->context, PMIX_ERR_TIMEOUT);
    collective->context = NULL;
}

/* Once all local members have arrived, libpmix keeps its own timer only for a connect. */
static void limit_time(struct collective *collective, FenceKind kind, uint32_t seconds)
{
    if (!seconds || kind == FENCE_KIND__CONNECT)
        return;
    collective->timeout = loop_timer(time_out, collective);
    loop_event_after(collective->timeout, seconds * 1000ULL);
}

static void name_group(struct arena *arena, Fence *fence, struct collective *collective)
{
    fence->group = collective->group = xstrdup(collective->group);
    fence->key = arena_printf(arena, "%s %s", fence->key, fence->group);
}

static pmix_status_t send_fence_data(FenceKind kind, const pmix_proc_t *members, size_t count,
                                     const pmix_info_t *infos, size_t info_count,
                                     pmix_byte_object_t local_data, struct collective callbacks)
{
    struct arena arena = {0};
    Fence *fence = describe(&arena, kind, members, count);
    if (fence) {
        const pmix_info_t *local = info_find(infos, info_count, PMIX_LOCAL_COLLECTIVE_STATUS);
        struct collective *collective = NEW(struct collective);
        *collective = callbacks;
        if (collective->group)
            name_group(&arena, fence, collective);
        limit_time(collective, kind, info_number(info_find(infos, info_count, PMIX_TIMEOUT)));
        collective->key = xstrdup(fence->key);
        collective->local_status = local ? local->value.data.status : PMIX_SUCCESS;
        TAILQ_INSERT_TAIL(&sent, collective, entry);
        fence->disconnects =
            collective->local_status == PMIX_SUCCESS && is_disconnect(fence, infos, info_count);
        fence->lacks_member = collective->local_status != PMIX_SUCCESS && lists_each_rank(fence);
        struct error ignored; /* the head says it, once for all hosts */
        fence->too_large = !message_fits(fence, local_data.size, &ignored);
        struct blob *payload = local_data.size && !fence->too_large
                                   ? blob_copy(local_data.bytes, local_data.size)
                                   : NULL;
        endpoint_send(uplink, HEAD, fence, payload);
        blob_release(payload);
    }
    arena_clear(&arena);
    return fence ? PMIX_SUCCESS : PMIX_ERR_NOT_SUPPORTED;
}

/* libpmix numbers the owners of a fence's data through the jobs that have ranks here, so a host
 * with other jobs would take it for that of other ranks. Without it, a rank's data is fetched on
 * need. */
static bool jobs_share_hosts(const pmix_proc_t *members, size_t count)
{
    const Layout *first = count ? jobs_layout(job_of_namespace(members->nspace)) : NULL;
    for (size_t i = 1; i < count; i++) {
        if (text_equal(members[i].nspace, members[i - 1].nspace))
            continue;
        const Layout *other = jobs_layout(job_of_namespace(members[i].nspace));
        if (!first || !other || !layout_same_hosts(first, other))
            return false;
    }
    return true;
}

static pmix_status_t on_fence(const pmix_proc_t members[], size_t count, const pmix_info_t infos[],
                              size_t info_count, char *data, size_t length,
                              pmix_modex_cbfunc_t done, void *context)
{
    bool collects = info_is_true(info_find(infos, info_count, PMIX_COLLECT_DATA));
    collects = collects && jobs_share_hosts(members, count);
    pmix_byte_object_t local_data = {data, collects ? length : 0};
    pmix_status_t status =
        send_fence_data(FENCE_KIND__FENCE, members, count, infos, info_count, local_data,
                        (struct collective){.done_with_data = done, .context = context});
    free(data);
    /* libpmix would reply to the last member twice if the failure were returned. */
    if (status != PMIX_SUCCESS)
        deliver_data(done, context, status, NULL);
    return PMIX_SUCCESS;
}

static pmix_status_t send_without_data(FenceKind kind, const pmix_proc_t *members, size_t count,
                                       const pmix_info_t *infos, size_t info_count,
                                       pmix_op_cbfunc_t done, void *context)
{
    pmix_status_t status =
        send_fence_data(kind, members, count, infos, info_count, (pmix_byte_object_t){0},
                        (struct collective){.done = done, .context = context});
    if (status != PMIX_SUCCESS)
        done(status, context);
    return PMIX_SUCCESS;
}

static pmix_status_t on_connect(const pmix_proc_t members[], size_t count,
                                const pmix_info_t infos[], size_t info_count, pmix_op_cbfunc_t done,
                                void *context)
{
    return send_without_data(FENCE_KIND__CONNECT, members, count, infos, info_count, done, context);
}

static pmix_status_t on_disconnect(const pmix_proc_t members[], size_t count,
                                   const pmix_info_t infos[], size_t info_count,
                                   pmix_op_cbfunc_t done, void *context)
{
    return send_without_data(FENCE_KIND__DISCONNECT, members, count, infos, info_count, done,
                             context);
}

static bool is_sent(const void *context)
{
    const struct collective *collective;
    TAILQ_FOREACH (collective, &sent, entry)
        if (collective->context == context)
            break;
    return collective;
}

/* Also one that libpmix takes for local goes to the head: it errs about a wildcard. */
static pmix_status_t on_group(pmix_group_operation_t operation, char group[],
                              const pmix_proc_t members[], size_t count, const pmix_info_t infos[],
                              size_t info_count, pmix_info_cbfunc_t done, void *context)
{
    if (is_sent(context)) /* libpmix calls twice to destruct such a one */
        return PMIX_SUCCESS;
    bool constructs = operation == PMIX_GROUP_CONSTRUCT;
    if (!constructs)
        groups_remove(internals_group_name(group), &members[0]);
    struct blob *data = internals_group_info(info_find(infos, info_count, PMIX_GROUP_ENDPT_DATA));
    pmix_status_t status = send_fence_data(
        constructs ? FENCE_KIND__GROUP_CONSTRUCT : FENCE_KIND__GROUP_DESTRUCT, members, count,
        infos, info_count, (pmix_byte_object_t){data ? data->data : NULL, blob_length(data)},
        (struct collective){.done_with_group = done,
                            .context = context,
                            .group = (char *)internals_group_name(group),
                            .members = constructs ? members : NULL,
                            .member_count = constructs ? count : 0});
    blob_release(data);
    if (status != PMIX_SUCCESS)
        done(status, NULL, 0, context, NULL, NULL);
    return PMIX_SUCCESS;
}

struct group_result {
    pmix_data_array_t members;
    pmix_info_t infos[3];
};

/* libpmix takes the data over if it uses it. */
static void release_group_result(void *context)
{
    struct group_result *result = context;
    free(result->infos[2].value.data.bo.bytes);
    free(result);
}

static void deliver_group(const struct collective *collective, const struct frame *frame)
{
    if (collective->members)
        groups_add(collective->group, collective->members, collective->member_count);
    const struct blob *payload = frame->message.payload;
    pmix_byte_object_t data = {.size = blob_length(payload)};
    if (data.size)
        data.bytes = memcpy(xcalloc(1, data.size), payload->data, data.size);
    struct group_result *result = NEW(struct group_result);
    *result = (struct group_result){
        {PMIX_PROC, collective->member_count, (void *)collective->members},
        {INFO_ARRAY(PMIX_GROUP_MEMBERSHIP, &result->members),
         INFO(PMIX_GROUP_CONTEXT_ID, PMIX_SIZE, size, frame->envelope->fence_done->context_id),
         INFO(PMIX_GROUP_ENDPT_DATA, PMIX_BYTE_OBJECT, bo, data)}};
    collective->done_with_group(PMIX_SUCCESS, result->infos, COUNT_OF(result->infos) - !data.size,
                                collective->context, release_group_result, result);
}

static bool lists_dead_rank(const pmix_proc_t *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (deaths_include(&members[i]))
            return true;
    return false;
}

/* The head fails those that it has been sent. */
static bool is_stuck(const pmix_proc_t *members, size_t count, const void *context)
{
    return !is_sent(context) && lists_dead_rank(members, count);
}

static void fail_stuck(void *unused)
{
    internals_fail_collectives(is_stuck, PMIX_ERR_PROC_TERM_WO_SYNC);
}

void collectives_fail_with_dead(void)
{
    after_libpmix(fail_stuck, NULL);
}

static bool is_left_over(const pmix_proc_t *members, size_t count, const void *context)
{
    for (size_t i = 0; i < count; i++)
        if (job_of_namespace(members[i].nspace) != dropped_job)
            return false;
    return !is_sent(context);
}

void collectives_drop_job(uint32_t job)
{
    dropped_job = job;
    internals_fail_collectives(is_left_over, PMIX_ERR_PROC_TERM_WO_SYNC);
}

static void pass_on(void *request)
{
    request_pass_on(request);
}

void collectives_take_request(struct peer_request *request, const pmix_proc_t *members,
                              size_t count)
{
    if (lists_dead_rank(members, count))
        request_reply(request, PMIX_ERR_PROC_TERM_WO_SYNC, NULL);
    else
        jobs_need(members, count, pass_on, request);
}

void collectives_serve(pmix_server_module_t *module)
{
    module->fence_nb = on_fence;
    module->connect = on_connect;
    module->group = on_group;
    module->disconnect = on_disconnect;
}

void collectives_finish(const struct frame *frame)
{
    const FenceDone *result = frame->envelope->fence_done;
    struct collective *collective;
    TAILQ_FOREACH (collective, &sent, entry)
        if (text_equal(collective->key, result->key))
            break;
    if (!collective)
        return;
    TAILQ_REMOVE(&sent, collective, entry);
    pmix_status_t status = result->failed ? PMIX_ERR_UNREACH : collective->local_status;
    bool awaited = internals_collective_is_open(collective->context);
    if (awaited && status != PMIX_SUCCESS) /* libpmix would tell only a fence's first member */
        internals_fail_collective(collective->context, status);
    else if (awaited && collective->done)
        collective->done(status, collective->context);
    else if (awaited && collective->done_with_group)
        deliver_group(collective, frame);
    else if (awaited)
        deliver_data(collective->done_with_data, collective->context, status,
                     frame->message.payload);
    loop_event_destroy(collective->timeout);
    free(collective->group);
    free(collective->key);
    free(collective);
}

static bool involves(const Fence *fence, uint32_t job)
{
    for (size_t i = 0; i < fence->n_members; i++)
        if (fence->members[i]->job == job)
            return true;
    return false;
}

void collectives_inspect(const struct frame *request)
{
    uint32_t job = request->envelope->inspect->job;
    struct arena arena = {0};
    Inspection *inspection = PB_NEW(&arena, inspection);
    struct open_collective *all = internals_collectives(&arena);
    FOR_EACH (open, all) {
        Waiting *waiting = PB_NEW(&arena, waiting);
        waiting->fence = describe(&arena, open->kind, open->members, open->member_count);
        waiting->arrived = sorted_procs(&arena, open->arrived, open->arrived_count);
        waiting->n_arrived = open->arrived_count;
        if (waiting->fence && (!job || involves(waiting->fence, job)))
            PB_APPEND(&arena, inspection, collectives, waiting);
    }
    reply_with(uplink, request, inspection);
    arrfree(all);
    arena_clear(&arena);
}
