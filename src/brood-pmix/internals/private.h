/* The private headers of libpmix, whose release is pinned in scripts/third-party-sources. They are
 * used only in this folder, because:
 *
 * - Its upcalls run on its own thread, and some of their callbacks are safe only there. So the
 *   whole helper runs on libpmix's event loop.
 * - It cannot be given a listening socket, believes the user id that a peer claims, and blocks on a
 *   peer that is slow to introduce itself. So it listens on a descriptor that is never ready, and
 *   accept.c hands it the connections that pass its checks.
 * - It tells the host neither who pulls output nor which pull ends, cannot wait before it
 *   acknowledges one, sends output only to all matching pulls at once, and queues without limit.
 *   So these three messages of its protocol, which all versions share, are handled here.
 * - It counts a collective's local members when the first arrives, so their jobs must be registered
 *   by then, and it hides collectives that are incomplete or have no member elsewhere.
 * - The stores that it shares with clients hold 2 kB for each rank of a job, and the one that its
 *   version 4 reads is gone. So those are written here.
 * - It removes the files that clients name on its event loop, where that may wait.
 * - It keeps the record of every peer that was ever connected, and leaks a job's description each
 *   time that it sends it to a rank of another job. */
#pragma once

#include <pmix.h>

#include <src/include/pmix_config.h>

#include <src/include/pmix_globals.h>
#include <src/mca/bfrops/bfrops.h>
#include <src/mca/ptl/base/base.h>
#include <src/server/pmix_server_ops.h>

#include "brood-pmix/internals.h"

#define FOR_EACH_ITEM(item, list, type)                                                            \
    for (type *item = (type *)pmix_list_get_first(list); item != (type *)pmix_list_get_end(list);  \
         item = (type *)pmix_list_get_next(item))

struct peer_request {
    pmix_peer_t *peer;
    pmix_ptl_hdr_t header;
    pmix_buffer_t body;
    struct get_request get;
};

extern const struct interceptors *intercept;

static inline pmix_proc_t name_of(const pmix_peer_t *peer)
{
    pmix_proc_t name;
    PMIX_LOAD_PROCID(&name, peer->info->pname.nspace, peer->info->pname.rank);
    return name;
}

/* calls.c: false if the message is not the reply that it awaits. */
bool calls_take_reply(pmix_peer_t *peer, const pmix_ptl_hdr_t *header, pmix_buffer_t *body);

/* connections.c */
void connections_start(void);

/* epilogs.c: before the namespace is deregistered. */
void epilogs_take_over(const pmix_nspace_t nspace);

/* messages.c: takes the place of libpmix's handler. */
void messages_take(pmix_peer_t *peer, pmix_ptl_hdr_t *header, pmix_buffer_t *body, void *unused);

/* packer.c */
void use_tidy_packer(pmix_namespace_t *job);

/* replies.c */
void put(pmix_peer_t *peer, pmix_buffer_t *message, const void *value, pmix_data_type_t type);
void put_many(pmix_peer_t *peer, pmix_buffer_t *message, const void *values, pmix_data_type_t type,
              size_t count);
void put_key(pmix_peer_t *peer, pmix_buffer_t *message, const char *key, const pmix_value_t *value);
/* Releases `inner`. Without a key, its bytes are put by themselves. */
void put_nested(pmix_peer_t *peer, pmix_buffer_t *message, const char *key, pmix_buffer_t *inner);
/* These two take the buffer over. */
void queue_message(pmix_peer_t *peer, pmix_ptl_tag_t tag, pmix_buffer_t *message);
void request_send_reply(struct peer_request *request, pmix_buffer_t *reply);
void peer_release(pmix_peer_t *peer);
void request_destroy(struct peer_request *request);

/* store.c */
void store_start(void);
/* Right after libpmix has read it. */
void store_note_handshake(int fd);
