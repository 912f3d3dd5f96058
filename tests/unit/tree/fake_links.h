/* Links that hold their frames until the test moves them. This takes the place of link/link.c at
 * link time. */
#pragma once

#include "base/containers.h"
#include "link/link.h"

/* One end. */
struct link {
    uint32_t daemon; /* that holds it */
    struct link *peer;
    struct blob **incoming;
    size_t first;
    bool closed;
};

static struct link **links;
/* Those with frames, and some that had. */
static struct link **busy_links;

static inline struct link *create_links(uint32_t daemon, uint32_t peer)
{
    struct link *near = NEW(struct link), *far = NEW(struct link);
    *near = (struct link){daemon, far};
    *far = (struct link){peer, near};
    arrput(links, near);
    arrput(links, far);
    return near;
}

// NOLINTNEXTLINE(misc-definitions-in-headers)
void link_send(struct link *link, const struct message *message)
{
    if (link->peer->closed)
        return;
    if (!link->peer->incoming)
        arrput(busy_links, link->peer);
    arrput(link->peer->incoming, frame_pack(message));
}

/* Drops all but the oldest `kept` of the frames that are on their way to this end. */
static inline void drop_incoming(struct link *link, size_t kept)
{
    while (arrlenu(link->incoming) > link->first + kept)
        blob_release(arrpop(link->incoming));
}

/* Gives `take` the next frame of that busy link, if it has one left. */
static inline void move_frame(size_t busy, void (*take)(struct link *link, struct frame *frame))
{
    struct link *link = busy_links[busy];
    if (link->first == arrlenu(link->incoming)) {
        arrfree(link->incoming);
        link->first = 0;
        arrdelswap(busy_links, busy);
        return;
    }
    struct blob *packed = link->incoming[link->first++];
    struct frame *frame = frame_unpack(packed->data, packed->length);
    take(link, frame);
    frame_release(frame);
    blob_release(packed);
}

static inline void destroy_links(void)
{
    FOR_EACH (link, links) {
        drop_incoming(*link, 0);
        arrfree((*link)->incoming);
        free(*link);
    }
    arrfree(links);
    arrfree(busy_links);
}
