/* All that goes beyond libpmix's public interface. internals/private.h gives the reasons. */
#pragma once

#include <pmix_server.h>

#include "base/loop.h"
#include "brood-pmix/rank_table.h"
#include "link/frame.h"

/* A connected client or tool. */
struct pmix_peer_t;
/* A message from a peer, which libpmix has not seen yet. */
struct peer_request;

struct pull_request {
    const pmix_proc_t *sources;
    size_t source_count;
    pmix_iof_channel_t channels;
    size_t handler; /* the tool's own number for it */
};

struct get_request {
    pmix_proc_t owner;
    char *key; /* NULL for all */
};

struct log_request {
    pmix_proc_t source;
    pmix_info_t *data, *directives;
    size_t data_count, directive_count;
};

/* An interceptor that is given a request must end it by passing it on or replying to it. */
struct interceptors {
    /* Before each message of a tool. */
    void (*tool_message)(struct pmix_peer_t *peer, const pmix_proc_t *name, int fd);
    /* Before the socket of a client or tool is closed. */
    void (*closing)(int fd);
    /* The first request of PMIx_Init, for the description of the sender's job. */
    void (*init)(struct peer_request *request);
    void (*get)(struct peer_request *request);
    /* The members that a collective means: a growing array, or NULL for those that it lists. */
    pmix_proc_t *(*members)(const pmix_proc_t *caller, const pmix_proc_t *listed, size_t count);
    /* A collective of these processes. */
    void (*collective)(struct peer_request *request, const pmix_proc_t *procs, size_t count);
    void (*pull)(struct peer_request *request, const struct pull_request *pull);
    void (*end_pull)(struct peer_request *request, size_t number);
    /* An event for other hosts too, packed in this many bytes. */
    void (*event)(struct peer_request *request, const pmix_proc_t *source, size_t size);
    /* The sender waits for a debugger. libpmix would not tell which rank does. */
    void (*held)(const pmix_proc_t *source);
    void (*log)(struct peer_request *request, const struct log_request *log);
};

/* After PMIx_server_init(): makes libpmix's event loop the process's, and runs `start` on it. */
void internals_start(const struct interceptors *interceptors, void (*start)(void));
/* libpmix does the work of most calls in later events. This runs `callback` after all of those. */
void after_libpmix(loop_callback *callback, void *context);

/* How long a handshake is, as far as its first `length` bytes tell. */
size_t handshake_size(const void *start, size_t length);
bool handshake_is_sound(const char *start, size_t size);
/* Gives libpmix a new connection, whose whole handshake can be read. */
void internals_add_connection(int fd);

typedef void directives_callback(const pmix_info_t *infos, size_t count);
/* Connects, under the name `as`, to a tool that listens at `uri`, and waits for the handshake.
 * Calls back later if the tool has PMIX_LAUNCH_DIRECTIVES for that name. */
pmix_status_t internals_call_tool(const char *uri, const pmix_proc_t *as,
                                  directives_callback *callback, pmix_proc_t *tool, int *fd);
/* The address at which the helper is reached. */
const char *internals_server_uri(void);

/* Given the context of a tool_connected upcall: makes the peer the registered rank whose name it
 * has given, where libpmix would make a second namespace. False if there is none, or it is a tool.
 */
bool internals_connect_as_rank(void *connection_context);

/* The sender of the message that is being handled. Valid in interceptors and in the spawn upcall.
 */
struct pmix_peer_t *internals_caller(void);
pmix_proc_t request_sender(const struct peer_request *request);
const struct get_request *request_as_get(const struct peer_request *request);
void request_pass_on(struct peer_request *request);
/* `number` is what a successful pull will be ended by, and otherwise NULL. */
void request_reply(struct peer_request *request, pmix_status_t status, const size_t *number);
/* To a get: these keys of its owner. */
void request_reply_with_keys(struct peer_request *request, const pmix_info_t *infos, size_t count);
/* To an init: what libpmix has of the job, and the table's remote ranks. */
void request_reply_with_job(struct peer_request *request, const struct rank_table *table);
void request_refuse_init(struct peer_request *request);
/* Given the context of a spawn upcall, keeps libpmix from subscribing the caller to the output. */
void internals_skip_subscription(void *spawn_context);

/* Where a client's libpmix looks for the description of its job. */
enum store_kind {
    STORE_HASH,
    STORE_SHMEM2,
    STORE_DS21,
};

struct store_file {
    const char *path;
    char *bytes; /* a growing array */
    size_t size; /* zeros fill the rest */
};

enum store_kind request_store(const struct peer_request *request);
/* A growing array of the files of the sender's store, other than `hash`, in the order to write
 * them. They hold what libpmix has of its job, and the remote ranks of `table` unless that is NULL.
 */
struct store_file *store_lay_out(struct arena *arena, const struct peer_request *request,
                                 const struct rank_table *table, const char *folder);
/* To an init, once they are written. */
void shmem2_reply(struct peer_request *request, const struct store_file *files);

/* Whether a tool's own libpmix marks the output of its spawns as it asks. In a launcher such as
 * prun, version 5 notes that wish for the wrong namespace. */
bool peer_writes_tags(const struct pmix_peer_t *peer);
/* Whether all that was queued for the peer has been written. */
bool peer_is_drained(const struct pmix_peer_t *peer);
void peer_send_output(struct pmix_peer_t *peer, size_t handler, const pmix_proc_t *source,
                      pmix_iof_channel_t channel, const struct blob *bytes);

/* A fence, connect or disconnect that some local clients have entered. */
struct open_collective {
    FenceKind kind;
    const pmix_proc_t *members;
    size_t member_count;
    pmix_proc_t *arrived;
    size_t arrived_count;
};

/* A growing array, whose parts are in the arena or last until the end of this event. */
struct open_collective *internals_collectives(struct arena *arena);
/* Given the context of a collective's upcall: libpmix may time it out without telling the host. */
bool internals_collective_is_open(const void *context);
/* In place of that upcall's callback: replies to the members that have arrived, and drops it. */
void internals_fail_collective(void *context, pmix_status_t status);
/* The same for each for which `chosen` holds. Call it by after_libpmix(). */
void internals_fail_collectives(bool (*chosen)(const pmix_proc_t *members, size_t count,
                                               const void *context),
                                pmix_status_t status);
/* The name that the members have given, for that of a group's upcall. */
const char *internals_group_name(const char *upcall_name);
/* What the members have given as PMIX_GROUP_INFO, out of the PMIX_GROUP_ENDPT_DATA of that upcall
 * and in its format. The rest is what they have put, which is fetched on need. Either may be NULL.
 */
struct blob *internals_group_info(const pmix_info_t *all_data);
/* Given the context of a query's upcall, unless that is for PMIx_Resolve_nodes or _peers. */
pmix_proc_t internals_query_sender(const void *query_context);
/* Has libpmix drop all that it has of a namespace. */
void internals_deregister(const pmix_nspace_t nspace);
