#include "head/node_replies.h"

#include "formats/hostlist.h"
#include "head/hosts.h"

struct collection {
    struct node_replies replies;
    uint32_t *daemons;
    uint64_t tag;
    node_replies_callback *done;
    struct loop_event *deadline;
    LIST_ENTRY(collection) peers;
};

static void destroy(struct collection *collection)
{
    struct node_replies *replies = &collection->replies;
    LIST_REMOVE(collection, peers);
    endpoint_cancel(replies->head->endpoint, collection->tag);
    loop_event_destroy(collection->deadline);
    FOR_EACH (frame, replies->frames)
        frame_release(*frame);
    arrfree(replies->frames);
    arrfree(collection->daemons);
    frame_release(replies->request);
    arena_clear(&replies->arena);
    free(collection);
}

static const char *name_silent_hosts(struct collection *collection)
{
    struct node_replies *replies = &collection->replies;
    bool *replied = ARENA_ARRAY(&replies->arena, bool, arrlenu(hosts_all(replies->head)));
    FOR_EACH (frame, replies->frames)
        replied[(*frame)->message.from.daemon] = !frame_is_error(*frame, &(struct error){0});
    const char **names = NULL;
    FOR_EACH (daemon, collection->daemons)
        if (!replied[*daemon])
            arrput(names, host_name(replies->head, *daemon));
    const char *text = names ? hostlist_compress(&replies->arena, names, arrlenu(names)) : "";
    arrfree(names);
    return text;
}

static void finish(void *context)
{
    struct collection *collection = context;
    collection->replies.silent_hosts = name_silent_hosts(collection);
    collection->done(&collection->replies);
    destroy(collection);
}

static void on_reply(void *context, struct frame *frame)
{
    struct collection *collection = context;
    arrput(collection->replies.frames, frame_hold(frame));
    if (arrlen(collection->replies.frames) == arrlen(collection->daemons))
        finish(collection);
}

void node_replies_collect(struct node_replies about, const void *body, uint32_t *daemons,
                          uint32_t timeout_ms, node_replies_callback *done)
{
    struct collection *collection = NEW(struct collection);
    about.request = about.request ? frame_hold(about.request) : NULL;
    *collection = (struct collection){about, .done = done};
    collection->daemons = daemons;
    collection->deadline = loop_timer(finish, collection);
    LIST_INSERT_HEAD(&about.head->collections, collection, peers);
    loop_event_after(collection->deadline, daemons ? timeout_ms : 0);
    if (daemons)
        collection->tag =
            endpoint_request_each(about.head->endpoint, PORT_NODE, daemons, arrlenu(daemons),
                                  (struct request){body, NULL, on_reply, collection});
}

void node_replies_destroy(struct head *head)
{
    for (struct collection *one = LIST_FIRST(&head->collections), *next; one; one = next) {
        next = LIST_NEXT(one, peers);
        destroy(one);
    }
}
