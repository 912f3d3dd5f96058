#include "head/shapes.h"

#include "formats/gpu_amount.h"
#include "formats/mapping.h"
#include "head/node_replies.h"
#include "head/trace.h"

struct shapes {
    struct arena arena;
    struct waiting_submit {
        struct frame *request;
        growth_callback *admit;
    } * waiting;
    uint32_t *asked; /* the daemons whose replies are due */
    bool asked_for_gpus;
};

void shapes_destroy(struct head *head)
{
    struct shapes *shapes = head->shapes;
    if (!shapes)
        return;
    FOR_EACH (submit, shapes->waiting)
        frame_release(submit->request);
    arrfree(shapes->waiting);
    arrfree(shapes->asked);
    arena_clear(&shapes->arena);
    free(shapes);
}

/* A host that stays silent is not asked again, or every job would wait for it. */
static void assume_least(struct shapes *shapes, Shape *shape)
{
    shape->l3caches = MAX(shape->l3caches, shape->packages);
    shape->l2caches = shape->l2caches ? shape->l2caches : shape->cores;
    shape->l1caches = shape->l1caches ? shape->l1caches : shape->cores;
    if (shapes->asked_for_gpus)
        shape->gpus = PB_IN(&shapes->arena, gpus, .remark = "its daemon did not reply in time");
}

static void note_replies(struct head *head, const struct node_replies *replies)
{
    struct shapes *shapes = head->shapes;
    if (*replies->silent_hosts)
        trace(head, NULL, "no answer about caches and GPUs comes from %s", replies->silent_hosts);
    FOR_EACH (daemon, shapes->asked)
        assume_least(shapes, &hosts_all(head)[*daemon].shape);
    arrfree(shapes->asked);
    FOR_EACH (frame, replies->frames)
        if ((*frame)->envelope->reply->shape)
            hosts_all(head)[(*frame)->message.from.daemon].shape =
                *PB_COPY(&shapes->arena, (*frame)->envelope->reply->shape);
    head->host_changes++;
}

static void take_replies(struct node_replies *replies)
{
    struct head *head = replies->head;
    note_replies(head, replies);
    struct waiting_submit *waiting = head->shapes->waiting;
    head->shapes->waiting = NULL;
    FOR_EACH (submit, waiting) {
        shapes_await(head, submit->request, submit->admit);
        frame_release(submit->request);
    }
    arrfree(waiting);
}

static bool lacks_part(const struct host *host, const Mapping *mapping)
{
    return host->state == HOST_UP && host->slots &&
           ((gpu_amount_devices(mapping) && !host->wanted.gpus && !host->shape.gpus) ||
            (mapping_counts_caches(mapping) && !host->shape.l1caches));
}

/* Returns whether the job has to wait for replies. */
static bool ask_hosts(struct head *head, const Mapping *mapping)
{
    if (*head->dvm->name || !(gpu_amount_devices(mapping) || mapping_counts_caches(mapping)))
        return false;
    if (!head->shapes)
        head->shapes = NEW(struct shapes);
    struct shapes *shapes = head->shapes;
    if (shapes->asked)
        return true;
    uint32_t *daemons = NULL;
    FOR_EACH (host, hosts_all(head)) {
        if (!lacks_part(host, mapping))
            continue;
        arrput(daemons, host->daemon);
        arrput(shapes->asked, host->daemon);
    }
    shapes->asked_for_gpus = gpu_amount_devices(mapping) > 0;
    if (daemons)
        node_replies_collect((struct node_replies){head},
                             PB(get_shape, .with_gpus = shapes->asked_for_gpus), daemons,
                             head->dvm->start_timeout_ms, take_replies);
    return shapes->asked != NULL;
}

static bool sender_waits(const struct head *head, const struct frame *request)
{
    FOR_EACH (submit, head->shapes ? head->shapes->waiting : NULL)
        if (address_equal(submit->request->message.from, request->message.from))
            return true;
    return false;
}

void shapes_await(struct head *head, struct frame *request, growth_callback *admit)
{
    const Submit *submit = request->envelope->submit;
    if (sender_waits(head, request) || ask_hosts(head, submit->spec->mapping))
        arrput(head->shapes->waiting, ((struct waiting_submit){frame_hold(request), admit}));
    else
        admit(head, request, NULL);
}
