#include "tree/root.h"

#include "base/containers.h"
#include "base/limits.h"
#include "base/loop.h"
#include "tree/merged.h"
#include "tree/multicast.h"
#include "tree/sequence.h"

enum {
    LONGEST_CALL_MS = 10000,
    /* For a daemon whose link has ended while its parent lives. Most often it is dead. */
    BROKEN_LINK_MS = 2000,
    PART_BEFORE_ABSENT = 20, /* of the time for a call */
};

struct member {
    struct root *root;
    uint32_t daemon, pid;
    struct member *parent;    /* NULL for a child of the head */
    struct member **children; /* those that ever were */
    struct link *link;        /* of a child of the head */
    bool lost, may_rejoin, is_owed_ack;
    uint64_t last_multicast;
    struct sequence sequence;
    struct loop_event *deadline, *absence; /* while it is cut off */
    char *reason;                          /* for its loss at that deadline */
};

struct root {
    const Dvm *dvm;
    struct root_handlers handlers;
    struct member **members; /* by number, and NULL before their Hello */
    uint64_t multicasts;
    struct member **owed_ack;
    struct loop_event *acks_due;
};

uint32_t root_call_timeout_ms(const Dvm *dvm)
{
    return MIN(dvm->link_timeout_ms, LONGEST_CALL_MS);
}

/* The ends of a silent link give it up a few heartbeats apart. */
uint32_t root_login_timeout_ms(const Dvm *dvm)
{
    return dvm->link_timeout_ms / 4 + root_call_timeout_ms(dvm);
}

static struct member *find(const struct root *root, uint32_t daemon)
{
    return daemon < arrlenu(root->members) ? root->members[daemon] : NULL;
}

static struct member *find_alive(const struct root *root, uint32_t daemon)
{
    struct member *member = find(root, daemon);
    return member && !member->lost ? member : NULL;
}

bool root_reaches(struct root *root, uint32_t daemon)
{
    return find_alive(root, daemon);
}

/* NULL while it is cut off. */
static struct link *link_towards(const struct member *member)
{
    while (member->parent && !member->lost)
        member = member->parent;
    return member->link;
}

/* ---- Sending ---- */

void root_send(struct root *root, const struct message *message)
{
    struct member *member = find_alive(root, message->to.daemon);
    if (!member)
        return;
    struct message numbered = *message;
    numbered.sequence = numbered.ack = 0;
    if (member->may_rejoin)
        sequence_number(&member->sequence, &numbered);
    if (link_towards(member))
        link_send(link_towards(member), &numbered);
}

static struct target target_of(struct member *member, uint64_t sequence)
{
    return (struct target){link_towards(member), member->daemon, sequence,
                           sequence_ack(&member->sequence)};
}

/* Frees the growing array. */
static void send_to_targets(const struct message *message, struct target *targets)
{
    struct blob *packed = targets ? frame_pack(message) : NULL;
    multicast_send(packed, targets);
    blob_release(packed);
    arrfree(targets);
}

void root_multicast(struct root *root, const struct message *message, const uint32_t *daemons,
                    size_t count)
{
    struct message inner = *message;
    inner.to.daemon = LOCAL_DAEMON;
    struct blob *start = NULL;
    struct target *targets = NULL;
    root->multicasts++;
    for (size_t i = 0; i < count; i++) {
        struct member *member = find_alive(root, daemons[i]);
        if (!member || member->last_multicast == root->multicasts)
            continue;
        member->last_multicast = root->multicasts;
        if (member->may_rejoin && !start)
            start = frame_pack_start(&inner);
        uint64_t sequence =
            member->may_rejoin ? sequence_keep(&member->sequence, start, inner.payload) : 0;
        arrput(targets, target_of(member, sequence));
    }
    send_to_targets(&inner, targets);
    blob_release(start);
}

static void send_acks(void *context)
{
    struct root *root = context;
    struct target *targets = NULL;
    FOR_EACH (member, root->owed_ack) {
        (*member)->is_owed_ack = false;
        if (sequence_owes_ack(&(*member)->sequence))
            arrput(targets, target_of(*member, 0));
    }
    arrfree(root->owed_ack);
    send_to_targets(&(struct message){.body = PB(ack)}, targets);
}

static void plan_ack(struct member *member)
{
    struct root *root = member->root;
    if (member->is_owed_ack || !sequence_owes_ack(&member->sequence))
        return;
    if (!root->owed_ack)
        loop_event_after(root->acks_due, ACK_DELAY_MS);
    member->is_owed_ack = true;
    arrput(root->owed_ack, member);
}

/* ---- Losses ---- */

static void end_wait(struct member *member)
{
    loop_event_destroy(member->deadline);
    loop_event_destroy(member->absence);
    member->deadline = member->absence = NULL;
    free(member->reason);
    member->reason = NULL;
}

static void on_deadline(void *context);

static void await_call(struct member *member, uint64_t timeout_ms, const char *reason)
{
    end_wait(member);
    member->reason = xstrdup(reason);
    member->deadline = loop_timer(on_deadline, member);
    loop_event_after(member->deadline, member->may_rejoin ? timeout_ms : 0);
}

static void on_absent(void *context)
{
    const struct member *member = context;
    if (member->root->handlers.absent)
        member->root->handlers.absent(member->root->handlers.context, member->daemon);
}

/* The parent may only be cut off itself, and then lets its children go when it has given up. */
static void await_orphan(struct member *member)
{
    const Dvm *dvm = member->root->dvm;
    await_call(member, (uint64_t)root_login_timeout_ms(dvm) + root_call_timeout_ms(dvm),
               "its parent was lost, and it has not reached the head");
    member->absence = loop_timer(on_absent, member);
    loop_event_after(member->absence, root_call_timeout_ms(dvm) / PART_BEFORE_ABSENT);
}

static void lose(struct member *member, const char *reason)
{
    const struct root *root = member->root;
    member->lost = true;
    member->link = NULL;
    sequence_clear(&member->sequence);
    FOR_EACH (child, member->children)
        if ((*child)->parent == member && !(*child)->lost)
            await_orphan(*child);
    root->handlers.lost(root->handlers.context, member->daemon, reason);
    end_wait(member);
}

static void on_deadline(void *context)
{
    struct member *member = context;
    lose(member, member->reason);
}

void root_take_lost(struct root *root, uint32_t parent, const Lost *lost)
{
    struct member *member = find(root, lost->daemon);
    if (!member)
        root->handlers.lost(root->handlers.context, lost->daemon, lost->reason);
    if (!member || member->lost || member->parent != find(root, parent))
        return;
    if (parent == HEAD_DAEMON)
        lose(member, lost->reason);
    else
        await_call(member, BROKEN_LINK_MS, lost->reason);
}

void root_lose(struct root *root, uint32_t daemon, const char *reason)
{
    struct member *member = find_alive(root, daemon);
    if (member)
        lose(member, reason);
}

void root_forget_link(struct root *root, uint32_t child, const struct link *link)
{
    struct member *member = find(root, child);
    if (member && member->link == link)
        member->link = NULL;
}

bool root_rejoin(struct root *root, struct link *link, struct frame *rejoin)
{
    struct member *member = find_alive(root, rejoin->message.from.daemon);
    /* If its Hello was lost, its number may have gone to a daemon that was started in its place. */
    if (!member || !member->parent || member->pid != rejoin->envelope->rejoin->pid)
        return false;
    end_wait(member);
    member->parent = NULL;
    member->link = link;
    link_send(link, &(struct message){.body = PB(rejoin)});
    root->handlers.deliver(root->handlers.context, rejoin);
    return true;
}

/* ---- Receiving ---- */

/* A Hello on a former path may have been overtaken by the news of its sender's loss. */
static bool add_member(struct root *root, struct link *link, const struct frame *frame)
{
    const Hello *hello = frame->envelope->hello;
    uint32_t daemon = frame->message.from.daemon;
    struct member *parent = find_alive(root, hello->parent);
    bool on_its_path = parent ? link_towards(parent) == link : hello->parent == HEAD_DAEMON;
    if (find(root, daemon) || daemon > MAX_HOSTS || !on_its_path)
        return false;
    struct member *member = NEW(struct member);
    *member = (struct member){root,
                              daemon,
                              hello->pid,
                              parent,
                              .link = parent ? NULL : link,
                              .may_rejoin = frame->message.sequence != 0};
    while (arrlenu(root->members) <= daemon)
        arrput(root->members, NULL);
    root->members[daemon] = member;
    if (parent)
        arrput(parent->children, member);
    return true;
}

static void take_message(void *context, struct frame *frame)
{
    struct root *root = context;
    struct member *member = find_alive(root, frame->message.from.daemon);
    if (!member)
        return;
    bool is_next = sequence_take(&member->sequence, &frame->message);
    plan_ack(member);
    Envelope__BodyCase kind = frame->envelope->body_case;
    if (!is_next || kind == ENVELOPE__BODY_ACK_ONLY)
        return;
    if (kind == ENVELOPE__BODY_LOST)
        root_take_lost(root, member->daemon, frame->envelope->lost);
    else if (kind != ENVELOPE__BODY_RESUME)
        root->handlers.deliver(root->handlers.context, frame);
    else if (link_towards(member))
        sequence_resend(&member->sequence, member->daemon, link_towards(member));
}

void root_take(struct root *root, struct link *link, struct frame *frame)
{
    if (frame->envelope->body_case == ENVELOPE__BODY_HELLO && !add_member(root, link, frame))
        return;
    if (frame->envelope->body_case == ENVELOPE__BODY_MERGED)
        merged_split(frame, take_message, root);
    else
        take_message(root, frame);
}

struct root *root_create(const Dvm *dvm, struct root_handlers handlers)
{
    struct root *root = NEW(struct root);
    *root = (struct root){dvm, handlers, .acks_due = loop_timer(send_acks, root)};
    return root;
}

void root_destroy(struct root *root)
{
    FOR_EACH (member, root->members) {
        if (!*member)
            continue;
        end_wait(*member);
        sequence_clear(&(*member)->sequence);
        arrfree((*member)->children);
        free(*member);
    }
    arrfree(root->members);
    arrfree(root->owed_ack);
    loop_event_destroy(root->acks_due);
    free(root);
}
