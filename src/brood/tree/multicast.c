#include "tree/multicast.h"

#include "base/containers.h"

void multicast_send(struct blob *packed, const struct target *targets)
{
    struct arena arena = {0};
    struct {
        struct link *key;
        Multicast *value;
    } *groups = NULL;
    FOR_EACH (target, targets) {
        if (!target->link)
            continue;
        Multicast *group = hmget(groups, target->link);
        if (!group) {
            group = PB_NEW(&arena, multicast);
            hmput(groups, target->link, group);
        }
        PB_APPEND(&arena, group, daemons, target->daemon);
        PB_APPEND(&arena, group, sequences, target->sequence);
        PB_APPEND(&arena, group, acks, target->ack);
    }
    for (ptrdiff_t i = 0; i < hmlen(groups); i++)
        link_send(groups[i].key, &(struct message){.body = groups[i].value, .payload = packed});
    hmfree(groups);
    arena_clear(&arena);
}
