#include "head/sets.h"

#include <string.h>

#include "base/text.h"

static void drop_group(struct head *head, const char *name)
{
    struct frame *made_by = head->groups ? shget(head->groups, name) : NULL;
    if (made_by)
        (void)shdel(head->groups, name);
    frame_release(made_by);
}

uint32_t sets_take_fence(struct head *head, struct frame *frame)
{
    const Fence *fence = frame->envelope->fence;
    if (!text_given(fence->group))
        return 0;
    /* Unrelated jobs may use one name at the same time, so the key has the members too. */
    const char *key = strchr(fence->key, ' ');
    drop_group(head, key ? key : "");
    if (fence->kind != FENCE_KIND__GROUP_CONSTRUCT || !key)
        return 0;
    frame_hold(frame);
    shput(head->groups, (char *)key, frame);
    return ++head->last_context_id;
}

static NamedSet *set_named(struct arena *arena, SetList *list, char *name)
{
    for (size_t i = 0; i < list->n_sets; i++)
        if (text_equal(list->sets[i]->name, name))
            return list->sets[i];
    PB_APPEND(arena, list, sets, PB_IN(arena, named_set, .name = name));
    return list->sets[list->n_sets - 1];
}

static void add_process_sets(struct arena *arena, SetList *list, const struct job *job)
{
    const Layout *layout = job->run->launch.layout;
    for (size_t i = 0; i < layout->n_spans; i++) {
        const AppSpan *span = layout->spans[i];
        char *name = job->run->spec->apps[span->app]->pset;
        NamedSet *set = text_given(name) ? set_named(arena, list, name) : NULL;
        for (uint32_t rank = span->first; set && rank < span->first + span->count; rank++)
            PB_APPEND(arena, set, members, PB_IN(arena, proc, .job = job->id, .rank = rank));
    }
}

static bool has_member_in(struct head *head, const Fence *group, const struct family *family)
{
    for (size_t i = 0; i < group->n_members; i++) {
        const struct job *job = job_find(head, group->members[i]->job);
        if (job && job->family == family)
            return true;
    }
    return false;
}

static void list_groups(struct arena *arena, SetList *list, struct head *head,
                        const struct job *asker)
{
    for (ptrdiff_t i = 0; i < shlen(head->groups); i++) {
        const Fence *group = head->groups[i].value->envelope->fence;
        if (!asker || has_member_in(head, group, asker->family))
            PB_APPEND(arena, list, sets,
                      PB_IN(arena, named_set, .name = group->group, .members = group->members,
                            .n_members = group->n_members));
    }
}

static void list_process_sets(struct arena *arena, SetList *list, struct head *head,
                              const struct job *asker)
{
    uint32_t *ids = asker ? job_ids_below(asker->family->root) : job_ids(head, false);
    FOR_EACH (id, ids)
        if (job_has_ranks(job_find(head, *id)))
            add_process_sets(arena, list, job_find(head, *id));
    arrfree(ids);
}

void sets_take_list(struct head *head, struct frame *request)
{
    const ListSets *wanted = request->envelope->list_sets;
    struct arena arena = {0};
    SetList *list = PB(set_list);
    (wanted->groups ? list_groups : list_process_sets)(&arena, list, head,
                                                       job_find(head, wanted->job));
    reply_with(head->endpoint, request, list);
    arena_clear(&arena);
}

void sets_drop_job(const struct job *job)
{
    struct head *head = job->head;
    for (ptrdiff_t i = shlen(head->groups) - 1; i >= 0; i--)
        if (job_is_member(job, head->groups[i].value->envelope->fence))
            drop_group(head, head->groups[i].key);
}

void sets_destroy(struct head *head)
{
    while (shlen(head->groups))
        drop_group(head, head->groups[0].key);
    shfree(head->groups);
}
