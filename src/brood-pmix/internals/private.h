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

extern const struct interceptors *intercept;

static inline pmix_proc_t name_of(const pmix_peer_t *peer)
{
    pmix_proc_t name;
    PMIX_LOAD_PROCID(&name, peer->info->pname.nspace, peer->info->pname.rank);
    return name;
}

/* connections.c */
void connections_start(void);

/* epilogs.c: before the namespace is deregistered. */
void epilogs_take_over(const pmix_nspace_t nspace);

/* messages.c: takes the place of libpmix's handler. */
void messages_take(pmix_peer_t *peer, pmix_ptl_hdr_t *header, pmix_buffer_t *body, void *unused);

/* packer.c */
void use_tidy_packer(pmix_namespace_t *job);
