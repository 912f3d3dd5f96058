/* Takes the frames for HEAD. */
#include "head/head.h"

#include "head/ending.h"
#include "head/fences.h"
#include "head/help.h"
#include "head/hosts.h"
#include "head/input.h"
#include "head/inquiry.h"
#include "head/life.h"
#include "head/listing.h"
#include "head/names.h"
#include "head/queue.h"
#include "head/routing.h"
#include "head/stopping.h"
#include "tree/router.h"

static struct {
    bool ready;
    struct error failure; /* why it never will be */
    struct frame **early;
} head;

bool head_is_ready(void)
{
    return head.ready;
}

static void take_progress(const struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    bool finished = envelope->body_case == ENVELOPE__BODY_FINISHED;
    struct job *job = job_find(finished ? envelope->finished->job : envelope->launched->job);
    struct share *share = job_share(job, frame->letter.from.daemon);
    if (!share)
        return;
    if (finished && envelope->finished->known_to_pmix)
        job_note_pmix(job, share->daemon);
    if (finished)
        job_finished_on(job, share);
    else
        job_launched_on(job, share);
}

static void pass_event_on(const struct frame *frame)
{
    uint32_t *daemons = NULL;
    FOR_EACH (host, hosts_all())
        if (host->state == HOST_UP && host->daemon != frame->letter.from.daemon)
            arrput(daemons, host->daemon);
    router_multicast(
        &(struct letter){
            HEAD, {.port = PORT_PMIX}, .body = frame->letter.body, .bulk = frame->letter.bulk},
        daemons, arrlenu(daemons));
    arrfree(daemons);
    answer_ok(frame);
}

static void take_from_node(struct frame *frame)
{
    switch (frame->envelope->body_case) {
    case ENVELOPE__BODY_OUTPUT:
        routing_take_output(frame);
        break;
    case ENVELOPE__BODY_LAUNCHED:
    case ENVELOPE__BODY_FINISHED:
        take_progress(frame);
        break;
    case ENVELOPE__BODY_LEAVING:
        hosts_all()[frame->letter.from.daemon].leaving = true;
        break;
    case ENVELOPE__BODY_MILESTONE:
        ending_take_milestone(frame);
        break;
    case ENVELOPE__BODY_RANK_FAILED:
        ending_take_failure(frame);
        break;
    case ENVELOPE__BODY_REPLY:
        input_take_reply(frame);
        break;
    case ENVELOPE__BODY_INSPECTION:
        inquiry_take_answer(frame);
        break;
    default:
        break;
    }
}

static void take_service(struct frame *frame)
{
    switch (frame->envelope->body_case) {
    case ENVELOPE__BODY_FENCE:
        fences_take(frame);
        break;
    case ENVELOPE__BODY_PUBLISH:
        names_take_publish(frame);
        break;
    case ENVELOPE__BODY_LOOKUP:
        names_take_lookup(frame);
        break;
    case ENVELOPE__BODY_UNPUBLISH:
        names_take_unpublish(frame);
        break;
    case ENVELOPE__BODY_DESCRIBE:
        life_take_describe(frame);
        break;
    case ENVELOPE__BODY_HELP:
        help_take(frame);
        break;
    case ENVELOPE__BODY_NOTIFY:
        pass_event_on(frame);
        break;
    case ENVELOPE__BODY_INSPECTION:
        inquiry_take_answer(frame);
        break;
    default:
        refuse(frame, STATUS_RUNTIME, "the daemon does not know this request");
    }
}

static void take_request(struct frame *frame)
{
    switch (frame->envelope->body_case) {
    case ENVELOPE__BODY_SUBMIT:
        queue_take_submit(frame);
        break;
    case ENVELOPE__BODY_WATCH:
        watchers_take_watch(frame);
        break;
    case ENVELOPE__BODY_UNWATCH:
        watchers_take_unwatch(frame);
        break;
    case ENVELOPE__BODY_GONE:
        watchers_drop_endpoint(frame->letter.from);
        break;
    case ENVELOPE__BODY_CONSUMED:
        routing_take_consumed(frame);
        break;
    case ENVELOPE__BODY_INPUT:
        input_take(frame);
        break;
    case ENVELOPE__BODY_KILL:
        ending_take_kill(frame);
        break;
    case ENVELOPE__BODY_LIST_JOBS:
        listing_take_jobs(frame);
        break;
    case ENVELOPE__BODY_LIST_HOSTS:
        listing_take_hosts(frame);
        break;
    case ENVELOPE__BODY_STOP:
        stopping_take_stop(frame);
        break;
    default:
        take_service(frame);
    }
    stopping_check();
}

static void take_from_tree(const struct frame *frame)
{
    const Envelope *envelope = frame->envelope;
    if (envelope->body_case == ENVELOPE__BODY_HELLO) {
        hosts_take_hello(frame);
    } else if (envelope->body_case == ENVELOPE__BODY_LOST && hosts_take_lost(envelope->lost)) {
        ending_take_lost(envelope->lost);
        watchers_drop_lost();
    }
}

static void on_frame(struct frame *frame)
{
    if (frame->letter.from.port == PORT_TREE)
        take_from_tree(frame);
    else if (frame->letter.from.port == PORT_NODE)
        take_from_node(frame);
    else if (head.ready)
        take_request(frame);
    else if (head.failure.status)
        answer_error(frame, &head.failure);
    else
        arrput(head.early, frame_hold(frame));
}

static void on_started(struct frame *none, const struct error *failure)
{
    head.ready = !failure;
    if (failure)
        head.failure = *failure;
    FOR_EACH (frame, head.early) {
        on_frame(*frame);
        frame_release(*frame);
    }
    arrfree(head.early);
}

void head_init(const DvmSpec *spec)
{
    port_open(PORT_HEAD, on_frame);
    hosts_init(spec, on_started);
}
