#include "head/inside.h"

#include <string.h>

#include "head/hosts.h"
#include "head/output.h"
#include "model/layout.h"
#include "model/stack_groups.h"

enum {
    TIMEOUT_MS = 5000,
    /* A command can wait longer for stacks than a job that is past its time. */
    STACKS_TIMEOUT_MS = 10000,
};

/* What a request to nodes is about. Both are growing arrays. */
struct scope {
    uint32_t *jobs, *daemons;
};

/* With NULL: all jobs. */
static struct scope scope_below(struct head *head, const struct job *top)
{
    struct scope scope = {0};
    uint32_t *ids = top ? job_ids_below(top) : job_ids(head, false);
    bool *chosen = xcalloc(arrlenu(hosts_all(head)), sizeof *chosen);
    FOR_EACH (id, ids) {
        const struct job *job = job_find(head, *id);
        if (!job_has_ranks(job))
            continue;
        arrput(scope.jobs, *id);
        FOR_EACH (node, job->run->nodes)
            chosen[node->daemon] |= !node->finished;
    }
    for (uint32_t daemon = 0; daemon < arrlenu(hosts_all(head)); daemon++)
        if (chosen[daemon])
            arrput(scope.daemons, daemon);
    free(chosen);
    arrfree(ids);
    return scope;
}

/* False if it has replied with an error. */
static bool find_top(struct head *head, const struct frame *request, const uint32_t *jobs,
                     size_t count, struct job **top)
{
    *top = count ? job_find_for(head, request, *jobs) : NULL;
    return *top || !count;
}

static char *sender_of(const struct node_replies *replies, const struct frame *frame)
{
    return (char *)host_name(replies->head, frame->message.from.daemon);
}

static int by_job_and_rank(const void *left, const void *right)
{
    const RunningRank *a = *(RunningRank *const *)left, *b = *(RunningRank *const *)right;
    return a->job != b->job ? COMPARE(a->job, b->job) : COMPARE(a->rank, b->rank);
}

static void reply_ranks(struct node_replies *replies)
{
    RankList *all = PB(rank_list, .silent_hosts = (char *)replies->silent_hosts);
    FOR_EACH (frame, replies->frames) {
        const Envelope *envelope = (*frame)->envelope;
        if (envelope->body_case != ENVELOPE__BODY_RANK_LIST)
            continue;
        for (size_t i = 0; i < envelope->rank_list->n_ranks; i++) {
            RunningRank *rank =
                arena_copy(&replies->arena, envelope->rank_list->ranks[i], sizeof *rank);
            rank->host = sender_of(replies, *frame);
            PB_APPEND(&replies->arena, all, ranks, rank);
        }
    }
    if (all->ranks)
        qsort(all->ranks, all->n_ranks, sizeof(RunningRank *), by_job_and_rank);
    reply_with(replies->head->endpoint, replies->request, all);
}

void inside_take_list_ranks(struct head *head, struct frame *request)
{
    const ListRanks *wanted = request->envelope->list_ranks;
    struct job *top;
    if (!find_top(head, request, wanted->jobs, wanted->n_jobs, &top))
        return;
    struct scope scope = scope_below(head, top);
    node_replies_collect((struct node_replies){head, request},
                         PB(list_ranks, .jobs = scope.jobs, .n_jobs = arrlenu(scope.jobs)),
                         scope.daemons, TIMEOUT_MS, reply_ranks);
    arrfree(scope.jobs);
}

static void add_samples(struct stack_sample **samples, const struct frame *frame, const char *host)
{
    const Stacks *stacks = frame->envelope->stacks;
    const struct blob *rows = frame->message.payload;
    struct rank_stack row;
    for (size_t at = 0; at + sizeof row <= blob_length(rows); at += sizeof row) {
        memcpy(&row, rows->data + at, sizeof row);
        if (row.stack < stacks->n_stacks)
            arrput(*samples,
                   ((struct stack_sample){row.job, row.rank, host, stacks->stacks[row.stack]}));
    }
}

char *inside_format_stacks(struct node_replies *replies)
{
    struct stack_sample *samples = NULL;
    FOR_EACH (frame, replies->frames)
        if ((*frame)->envelope->body_case == ENVELOPE__BODY_STACKS)
            add_samples(&samples, *frame, sender_of(replies, *frame));
    char *text = stack_groups_format(&replies->arena, samples, arrlenu(samples));
    arrfree(samples);
    return text;
}

void inside_take_core_stack(struct head *head, struct frame *frame)
{
    struct stack_sample *samples = NULL;
    add_samples(&samples, frame, host_name(head, frame->message.from.daemon));
    struct job *job = samples ? job_find(head, samples->job) : NULL;
    if (job && job_has_ranks(job) && !job->run->has_shown_core) {
        job->run->has_shown_core = true;
        job_notice_details(job, stack_groups_format(&job->run->arena, samples, 1));
    }
    arrfree(samples);
}

static void collect_stacks(struct head *head, struct job *top, struct frame *request,
                           node_replies_callback *done)
{
    struct scope scope = scope_below(head, top);
    node_replies_collect((struct node_replies){head, request, top ? top->id : 0},
                         PB(get_stacks, .jobs = scope.jobs, .n_jobs = arrlenu(scope.jobs)),
                         scope.daemons, request ? STACKS_TIMEOUT_MS : TIMEOUT_MS, done);
    arrfree(scope.jobs);
}

void inside_get_stacks(struct job *top, node_replies_callback *done)
{
    collect_stacks(top->head, top, NULL, done);
}

static void reply_stacks(struct node_replies *replies)
{
    reply_with(replies->head->endpoint, replies->request,
               PB(stack_report, .text = inside_format_stacks(replies),
                  .silent_hosts = (char *)replies->silent_hosts));
}

void inside_take_get_stacks(struct head *head, struct frame *request)
{
    const GetStacks *wanted = request->envelope->get_stacks;
    struct job *top;
    if (find_top(head, request, wanted->jobs, wanted->n_jobs, &top))
        collect_stacks(head, top, request, reply_stacks);
}

static void pass_reply_on(struct node_replies *replies)
{
    struct endpoint *endpoint = replies->head->endpoint;
    if (replies->frames)
        reply_with(endpoint, replies->request, replies->frames[0]->message.body);
    else
        reply_errorf(endpoint, replies->request, STATUS_RUNTIME, "no answer comes from %s",
                     replies->silent_hosts);
}

void inside_take_signal_rank(struct head *head, struct frame *request)
{
    const SignalRank *wanted = request->envelope->signal_rank;
    const struct job *job = job_find_for(head, request, wanted->job);
    if (!job)
        return;
    if (!job_has_ranks(job)) {
        reply_errorf(head->endpoint, request, STATUS_FAILURE, "job %u is not running", job->id);
    } else if (wanted->rank >= job->size) {
        reply_errorf(head->endpoint, request, STATUS_USAGE, "job %u has no rank %u", job->id,
                     wanted->rank);
    } else {
        uint32_t *daemons = NULL;
        arrput(daemons, layout_daemon_of(job->run->launch.layout, wanted->rank));
        node_replies_collect((struct node_replies){head, request}, wanted, daemons, TIMEOUT_MS,
                             pass_reply_on);
    }
}

void inside_take_resize(struct head *head, struct frame *frame)
{
    const struct job *job = job_find(head, frame->envelope->resize->job);
    if (!job_has_ranks(job) || job->run->spec->stdin_rank >= job->size)
        return;
    uint32_t daemon = layout_daemon_of(job->run->launch.layout, job->run->spec->stdin_rank);
    endpoint_send(head->endpoint, (struct address){daemon, PORT_NODE}, frame->message.body, NULL);
}
