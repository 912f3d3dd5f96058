#include "head/wait_all.h"

#include <string.h>

#include "base/text.h"
#include "formats/idset.h"
#include "head/hosts.h"
#include "model/namespace.h"

enum {
    LISTED_FAILURES = 100
};

/* The bits of head->failures_told. */
enum {
    TOLD_PLAINLY = 1,
    TOLD_AS_NEW = 2,
};

static struct family *family_of_sender(struct head *head, const struct frame *request)
{
    const char *own = request->envelope->wait_all->own_namespace;
    const struct job *job = job_find(head, namespace_job(head->dvm->unique, own));
    return job ? job->family : NULL;
}

static size_t count_jobs_of_senders(struct head *head)
{
    struct {
        struct family *key;
        bool value;
    } *counted = NULL;
    size_t count = 0;
    FOR_EACH (request, head->waits_for_all) {
        struct family *family = family_of_sender(head, *request);
        if (!family || hmget(counted, family))
            continue;
        hmput(counted, family, true);
        const struct job *job;
        TAILQ_FOREACH (job, &family->jobs, in_family)
            count++;
    }
    hmfree(counted);
    return count;
}

static void make_room_for_all_jobs(struct head *head)
{
    size_t missing = head->last_job + 1 - arrlenu(head->failures_told);
    if (missing)
        memset(arraddnptr(head->failures_told, missing), 0, missing);
}

/* Notes that these failures have been told. */
static Reply *sum_up(struct arena *arena, struct head *head, bool only_new)
{
    Reply *reply = PB_NEW(arena, reply);
    uint32_t *failed = NULL, status;
    bool repeats = false;
    make_room_for_all_jobs(head);
    for (uint32_t id = 1; id <= head->last_job; id++) {
        uint8_t *told = &head->failures_told[id];
        if (!job_is_complete(head, id, &status) || !status || (only_new && *told & TOLD_AS_NEW))
            continue;
        repeats |= *told && !only_new;
        *told |= only_new ? TOLD_AS_NEW : TOLD_PLAINLY;
        reply->status = failed ? reply->status : status;
        arrput(failed, id);
    }
    size_t count = arrlenu(failed);
    if (count)
        reply->text = arena_printf(arena, "%zu of %u job%s failed: %s%s%s", count, head->last_job,
                                   text_plural(head->last_job),
                                   idset_format(arena, failed, MIN(count, LISTED_FAILURES)),
                                   count > LISTED_FAILURES ? " and more" : "",
                                   repeats ? "; with --new, each failure counts only once" : "");
    arrfree(failed);
    return reply;
}

void wait_all_check(struct head *head)
{
    if (!arrlen(head->waits_for_all) || jobs_incomplete(head) > count_jobs_of_senders(head))
        return;
    for (ptrdiff_t i = 0; i < hmlen(head->recorders); i++)
        endpoint_send(head->endpoint, head->recorders[i].key, PB(awaited), NULL);
    struct arena arena = {0};
    const Reply *replies[2] = {0}; /* those that wait together are told the same */
    for (ptrdiff_t i = arrlen(head->waits_for_all) - 1; i >= 0; i--) {
        struct frame *request = head->waits_for_all[i];
        if (jobs_incomplete(head) && !family_of_sender(head, request))
            continue;
        bool only_new = request->envelope->wait_all->only_new;
        if (!replies[only_new])
            replies[only_new] = sum_up(&arena, head, only_new);
        reply_with(head->endpoint, request, replies[only_new]);
        frame_release(request);
        arrdel(head->waits_for_all, i);
    }
    arena_clear(&arena);
    if (!jobs_incomplete(head))
        hmfree(head->recorders);
}

void wait_all_take(struct head *head, struct frame *request)
{
    arrput(head->waits_for_all, frame_hold(request));
    wait_all_check(head);
}

void wait_all_drop(struct head *head, struct address gone)
{
    for (ptrdiff_t i = arrlen(head->waits_for_all) - 1; i >= 0; i--) {
        struct address sender = head->waits_for_all[i]->message.from;
        if (address_equal(sender, gone) || hosts_all(head)[sender.daemon].state == HOST_LOST) {
            frame_release(head->waits_for_all[i]);
            arrdel(head->waits_for_all, i);
        }
    }
}

void wait_all_destroy(struct head *head)
{
    FOR_EACH (request, head->waits_for_all)
        frame_release(*request);
    arrfree(head->waits_for_all);
    arrfree(head->failures_told);
    hmfree(head->recorders);
}
