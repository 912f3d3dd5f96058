#include "brood-pmix/collectives.h"

#include "base/containers.h"
#include "base/text.h"
#include "brood-pmix/internals.h"
#include "brood-pmix/uplink.h"

/* One whose Fence has been sent. It has one of the two callbacks. */
struct collective {
    TAILQ_ENTRY(collective) entry;
    char *key;
    pmix_status_t local_status; /* not success if a local member was lost */
    pmix_modex_cbfunc_t done_with_data;
    pmix_op_cbfunc_t done;
    void *context;
};

static TAILQ_HEAD(, collective) sent = TAILQ_HEAD_INITIALIZER(sent);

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

/* Open MPI's MPI_Comm_disconnect is a fence that lists ranks one by one and collects no data. */
static bool is_disconnect(const Fence *fence, const pmix_info_t *infos, size_t info_count)
{
    if (fence->kind != FENCE_KIND__FENCE)
        return fence->kind == FENCE_KIND__DISCONNECT;
    for (size_t i = 0; i < fence->n_members; i++)
        if (fence->members[i]->rank == EVERY_RANK)
            return false;
    return !info_is_true(info_find(infos, info_count, PMIX_COLLECT_DATA));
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
        collective->key = xstrdup(fence->key);
        collective->local_status = local ? local->value.data.status : PMIX_SUCCESS;
        TAILQ_INSERT_TAIL(&sent, collective, entry);
        fence->disconnects =
            collective->local_status == PMIX_SUCCESS && is_disconnect(fence, infos, info_count);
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

static pmix_status_t on_fence(const pmix_proc_t members[], size_t count, const pmix_info_t infos[],
                              size_t info_count, char *data, size_t length,
                              pmix_modex_cbfunc_t done, void *context)
{
    bool collects = info_is_true(info_find(infos, info_count, PMIX_COLLECT_DATA));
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

void collectives_serve(pmix_server_module_t *module)
{
    module->fence_nb = on_fence;
    module->connect = on_connect;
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
    if (awaited && collective->done)
        collective->done(status, collective->context);
    else if (awaited)
        deliver_data(collective->done_with_data, collective->context, status,
                     frame->message.payload);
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
