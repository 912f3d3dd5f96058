/* libpmix installs its private headers and exports their symbols. They are used only here, because:
 *
 * - Its upcalls run on its own thread, and some of their callbacks are safe only there. So the
 *   whole helper runs on libpmix's event loop.
 * - It cannot be given a listening socket, believes the user id that a peer claims, and blocks on a
 *   peer that is slow to introduce itself. So its listener is put to sleep, and it is handed the
 *   connections that have passed the gate.
 * - It tells the host neither who pulls output nor which pull ends, cannot wait before it
 *   acknowledges one, sends output only to all matching pulls at once, and queues without limit.
 *   So these three messages of its protocol, which all versions share, are handled here.
 * - It counts a collective's local members when the first arrives, so their jobs must be registered
 *   by then, and it hides collectives that are incomplete or have no member elsewhere.
 * - It keeps the record of every peer that was ever connected, and leaks a job's description each
 *   time that it sends it to a rank of another job. */
#include "pmix/internals.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pmix.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <src/include/pmix_config.h>

#include <src/include/pmix_globals.h>
#include <src/mca/bfrops/bfrops.h>
#include <src/mca/ptl/base/base.h>
#include <src/server/pmix_server_ops.h>

#include "base/containers.h"
#include "base/text.h"
#include "link/helper.h"
#include "pmix/values.h"

#if PMIX_VERSION_MAJOR > 6
#warning "this file has been checked against libpmix 4.2 to 6.1 only"
#endif

#define FOR_EACH_ITEM(item, list, type)                                                            \
    for (type *item = (type *)pmix_list_get_first(list); item != (type *)pmix_list_get_end(list);  \
         item = (type *)pmix_list_get_next(item))

struct request {
    pmix_peer_t *peer;
    pmix_ptl_hdr_t header;
    pmix_buffer_t body;
};

struct delayed {
    struct trigger *timer;
    loop_callback *callback;
    void *context;
};

static const struct interceptors *intercept;
static void (*on_start)(void);
static pmix_peer_t *caller;
static struct trigger *sweeper;

/* ---- libc's functions as libpmix sees them. Nothing else in the helper calls these. ---- */

/* libpmix reads its own address from the socket that it has bound, and then listens on it. */
int bind(int fd, __CONST_SOCKADDR_ARG addr, socklen_t len)
{
    return dup2(HELPER_LISTENER_FD, fd) < 0 ? -1 : 0;
}

int listen(int fd, int n)
{
    int never_ready = eventfd(0, 0);
    int result = dup2(never_ready, fd) < 0 ? -1 : 0;
    close(never_ready);
    return result;
}

/* libpmix 4 and 5 crash if a tool leaves during its handshake, but not if it leaves after it. */
ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    ssize_t sent = sendto(fd, buf, n, flags, NULL, 0);
    return sent < 0 && (errno == EPIPE || errno == ECONNRESET) ? (ssize_t)n : sent;
}

/* The one prompt sign that a connection has ended. */
int shutdown(int fd, int how)
{
    if (sweeper) {
        intercept->closing(fd);
        trigger_after(sweeper, 0);
    }
    return (int)syscall(SYS_shutdown, fd, how);
}

/* ---- Packing ---- */

static pmix_bfrops_module_t *library_packer, tidy_packer;

/* The leak: libpmix packs keys and values into a buffer, moves the bytes out of that into an
 * object, packs the object, and forgets it. Emptying the object is safe in a version that frees it
 * too. */
static pmix_status_t pack_tidily(pmix_buffer_t *buffer, const void *values, int32_t count,
                                 pmix_data_type_t type)
{
    static const pmix_buffer_t *filled;
    static const char *filling;
    pmix_status_t status = library_packer->pack(buffer, values, count, type);
    pmix_byte_object_t *object = (pmix_byte_object_t *)values;
    if (type == PMIX_BYTE_OBJECT && filled && object->bytes == filling && !filled->base_ptr) {
        free(object->bytes);
        *object = (pmix_byte_object_t){0};
    }
    filled = type == PMIX_KVAL ? buffer : NULL;
    filling = buffer->base_ptr;
    return status;
}

/* Each version of the protocol has its packer. The ranks of a DVM seldom use more than one. */
static void use_tidy_packer(pmix_namespace_t *job)
{
    if (!library_packer) {
        library_packer = job->compat.bfrops;
        tidy_packer = *library_packer;
        tidy_packer.pack = pack_tidily;
    }
    if (job->compat.bfrops == library_packer)
        job->compat.bfrops = &tidy_packer;
}

/* ---- Messages ---- */

static bool take(struct request *request, void *value, pmix_data_type_t type, size_t count)
{
    int32_t wanted = (int32_t)count;
    pmix_status_t status = PMIX_SUCCESS;
    if (count)
        PMIX_BFROPS_UNPACK(status, request->peer, &request->body, value, &wanted, type);
    return status == PMIX_SUCCESS;
}

/* Each item takes at least a byte, which bounds what a wrong count can cost. */
static bool take_count(struct request *request, size_t *count)
{
    return take(request, count, PMIX_SIZE, 1) && *count <= request->body.bytes_used;
}

static pmix_proc_t *take_procs(struct request *request, struct arena *arena, size_t *count)
{
    if (!take_count(request, count))
        return NULL;
    pmix_proc_t *procs = ARENA_ARRAY(arena, pmix_proc_t, *count + 1);
    return take(request, procs, PMIX_PROC, *count) ? procs : NULL;
}

static bool skip_directives(struct request *request)
{
    size_t count;
    pmix_info_t *directives;
    if (!take_count(request, &count))
        return false;
    PMIX_INFO_CREATE(directives, count);
    bool taken = take(request, directives, PMIX_INFO, count);
    PMIX_INFO_FREE(directives, count);
    return taken;
}

static void put_many(pmix_peer_t *peer, pmix_buffer_t *message, const void *values,
                     pmix_data_type_t type, size_t count)
{
    pmix_status_t status;
    PMIX_BFROPS_PACK(status, peer, message, values, (int32_t)count, type);
    if (status != PMIX_SUCCESS)
        die("libpmix cannot pack a message: %s", PMIx_Error_string(status));
}

static void put(pmix_peer_t *peer, pmix_buffer_t *message, const void *value, pmix_data_type_t type)
{
    put_many(peer, message, value, type, 1);
}

static void queue_message(pmix_peer_t *peer, pmix_ptl_tag_t tag, pmix_buffer_t *message)
{
    pmix_status_t status;
    PMIX_SERVER_QUEUE_REPLY(status, peer, tag, message);
    if (status != PMIX_SUCCESS)
        PMIX_RELEASE(message);
}

static void request_destroy(struct request *request)
{
    PMIX_DESTRUCT(&request->body);
    PMIX_RELEASE(request->peer);
    free(request);
}

void request_pass_on(struct request *request)
{
    caller = request->peer;
    request->body.unpack_ptr = request->body.base_ptr;
    if (caller->sd >= 0)
        pmix_server_message_handler(caller, &request->header, &request->body, NULL);
    request_destroy(request);
    /* The head must hear of each collective between jobs. Such a one is never complete before its
     * second local member arrives, unless it has members elsewhere. */
    FOR_EACH_ITEM (collective, &pmix_server_globals.collectives, pmix_server_trkr_t)
        if (collective->hybrid)
            collective->local = false;
}

void request_answer(struct request *request, pmix_status_t status, const size_t *number)
{
    pmix_buffer_t *answer = PMIX_NEW(pmix_buffer_t);
    put(request->peer, answer, &status, PMIX_STATUS);
    if (number)
        put(request->peer, answer, number, PMIX_SIZE);
    queue_message(request->peer, request->header.tag, answer);
    request_destroy(request);
}

/* Open MPI disconnects an intracommunicator by a fence whose sorted list names each member twice,
 * and libpmix would wait for each to arrive twice. The request has been read up to the list's end.
 */
static void drop_repeated_members(struct request *request, pmix_cmd_t command, pmix_proc_t *members,
                                  size_t *count)
{
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (!kept || members[i].rank != members[kept - 1].rank ||
            !text_equal(members[i].nspace, members[kept - 1].nspace))
            members[kept++] = members[i];
    if (kept == *count)
        return;
    *count = kept;
    pmix_buffer_t original = request->body;
    PMIX_CONSTRUCT(&request->body, pmix_buffer_t);
    put(request->peer, &request->body, &command, PMIX_COMMAND);
    put(request->peer, &request->body, count, PMIX_SIZE);
    put_many(request->peer, &request->body, members, PMIX_PROC, kept);
    request->peer->nptr->compat.bfrops->copy_payload(&request->body, &original);
    PMIX_DESTRUCT(&original);
}

static bool intercept_collective(struct request *request, pmix_cmd_t command, struct arena *arena)
{
    size_t count;
    pmix_proc_t *members = take_procs(request, arena, &count);
    if (!members)
        return false;
    drop_repeated_members(request, command, members, &count);
    intercept->concerns(request, members, count);
    return true;
}

static bool intercept_get(struct request *request)
{
    char *nspace = NULL;
    if (!take(request, &nspace, PMIX_STRING, 1))
        return false;
    pmix_proc_t owner;
    PMIX_LOAD_PROCID(&owner, nspace, PMIX_RANK_WILDCARD);
    free(nspace);
    intercept->concerns(request, &owner, 1);
    return true;
}

static bool intercept_pull(struct request *request, struct arena *arena)
{
    struct pull_request pull;
    pull.sources = take_procs(request, arena, &pull.source_count);
    if (!pull.sources || !skip_directives(request) ||
        !take(request, &pull.channels, PMIX_IOF_CHANNEL, 1) ||
        !take(request, &pull.handler, PMIX_SIZE, 1))
        return false;
    intercept->pull(request, &pull);
    return true;
}

static bool intercept_end_pull(struct request *request)
{
    size_t number;
    if (!skip_directives(request) || !take(request, &number, PMIX_SIZE, 1))
        return false;
    intercept->end_pull(request, number);
    return true;
}

/* False if the request is malformed. */
static bool dispatch(struct request *request, struct arena *arena)
{
    pmix_cmd_t command;
    if (!take(request, &command, PMIX_COMMAND, 1))
        return false;
    switch (command) {
    case PMIX_FENCENB_CMD:
    case PMIX_CONNECTNB_CMD:
    case PMIX_DISCONNECTNB_CMD:
        return intercept_collective(request, command, arena);
    case PMIX_GETNB_CMD:
        return intercept_get(request);
    case PMIX_IOF_PULL_CMD:
        return intercept_pull(request, arena);
    case PMIX_IOF_DEREG_CMD:
        return intercept_end_pull(request);
    case PMIX_LOG_CMD:
        /* libpmix would swallow it. When refused, Open MPI 5 writes to the rank's own stderr. */
        request_answer(request, PMIX_ERR_NOT_SUPPORTED, NULL);
        return true;
    default:
        request_pass_on(request);
        return true;
    }
}

static pmix_proc_t name_of(const pmix_peer_t *peer)
{
    pmix_proc_t name;
    PMIX_LOAD_PROCID(&name, peer->info->pname.nspace, peer->info->pname.rank);
    return name;
}

static void on_message(pmix_peer_t *peer, pmix_ptl_hdr_t *header, pmix_buffer_t *body, void *unused)
{
    if (peer->sd < 0)
        return;
    /* Some messages get no answer, and a client holds its next one back until they are
     * acknowledged, which the kernel would put off for 40 ms. */
    setsockopt(peer->sd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    caller = peer;
    if (PMIX_PEER_IS_TOOL(peer)) {
        pmix_proc_t name = name_of(peer);
        intercept->tool_speaks(peer, &name, peer->sd);
    } else {
        use_tidy_packer(peer->nptr);
    }
    struct request *request = NEW(struct request);
    *request = (struct request){peer, *header, *body};
    PMIX_RETAIN(peer);
    PMIX_CONSTRUCT(body, pmix_buffer_t);
    struct arena arena = {0};
    if (!dispatch(request, &arena))
        request_answer(request, PMIX_ERR_UNPACK_FAILURE, NULL);
    arena_clear(&arena);
}

pmix_peer_t *internals_caller(void)
{
    return caller;
}

void internals_skip_subscription(void *spawn_context)
{
    pmix_setup_caddy_t *spawn = spawn_context;
    spawn->channels = PMIX_FWD_NO_CHANNELS;
}

bool peer_is_drained(const pmix_peer_t *peer)
{
    return !peer->send_msg;
}

void peer_send_output(pmix_peer_t *peer, size_t handler, const pmix_proc_t *source,
                      pmix_iof_channel_t channel, const struct blob *bytes)
{
    pmix_buffer_t *message = PMIX_NEW(pmix_buffer_t);
    size_t attribute_count = 0;
    put(peer, message, source, PMIX_PROC);
    put(peer, message, &channel, PMIX_IOF_CHANNEL);
    put(peer, message, &handler, PMIX_SIZE);
    put(peer, message, &attribute_count, PMIX_SIZE);
    put(peer, message, &(pmix_byte_object_t){(char *)bytes->data, bytes->length}, PMIX_BYTE_OBJECT);
    queue_message(peer, PMIX_PTL_TAG_IOF, message);
}

/* ---- Connections ---- */

size_t handshake_size(const void *start, size_t length)
{
    pmix_ptl_hdr_t header = {0};
    if (length >= sizeof header)
        memcpy(&header, start, sizeof header);
    return sizeof header + header.nbytes;
}

/* It starts with a name and a counted credential, whose count libpmix does not check. */
bool handshake_is_sound(const char *start, size_t size)
{
    size_t name_at = sizeof(pmix_ptl_hdr_t);
    size_t count_at = name_at + strnlen(start + name_at, size - name_at) + 1;
    uint32_t count;
    if (count_at + sizeof count > size)
        return false;
    memcpy(&count, start + count_at, sizeof count);
    return ntohl(count) < size - count_at - sizeof count;
}

void internals_admit(int fd)
{
    pmix_pending_connection_t *connection = PMIX_NEW(pmix_pending_connection_t);
    connection->protocol = pmix_ptl_base.listener.protocol;
    connection->sd = fd;
    pmix_ptl_base.listener.cbfunc(-1, EV_WRITE, connection);
}

static bool is_registered(const pmix_namespace_t *nspace)
{
    FOR_EACH_ITEM (registered, &pmix_globals.nspaces, pmix_namespace_t)
        if (registered == nspace)
            return true;
    return false;
}

static bool has_open_namesake(const pmix_proc_t *name)
{
    for (int i = 0; i < pmix_server_globals.clients.size; i++) {
        const pmix_peer_t *peer = pmix_pointer_array_get_item(&pmix_server_globals.clients, i);
        if (peer && peer->sd >= 0 && text_equal(peer->info->pname.nspace, name->nspace))
            return true;
    }
    return false;
}

/* A rank's record stays as long as its job, since libpmix tells by it whose data is local. */
static void sweep_closed_peers(void *unused)
{
    for (int i = 0; i < pmix_server_globals.clients.size; i++) {
        pmix_peer_t *peer = pmix_pointer_array_get_item(&pmix_server_globals.clients, i);
        if (!peer || peer->sd >= 0)
            continue;
        pmix_proc_t name = name_of(peer);
        if (!is_registered(peer->nptr)) {
            pmix_pointer_array_set_item(&pmix_server_globals.clients, i, NULL);
            PMIX_RELEASE(peer);
        } else if (!proc_from_pmix(&name).job && !has_open_namesake(&name)) {
            internals_deregister(name.nspace);
        }
    }
}

void internals_deregister(const pmix_nspace_t nspace)
{
    PMIx_server_deregister_nspace(nspace, ignore_completion, NULL);
    trigger_after(sweeper, 0);
}

struct open_collective *internals_collectives(struct arena *arena)
{
    struct open_collective *all = NULL;
    FOR_EACH_ITEM (tracker, &pmix_server_globals.collectives, pmix_server_trkr_t) {
        struct open_collective open = {
            .kind = tracker->type == PMIX_CONNECTNB_CMD      ? FENCE_KIND__CONNECT
                    : tracker->type == PMIX_DISCONNECTNB_CMD ? FENCE_KIND__DISCONNECT
                                                             : FENCE_KIND__FENCE,
            .members = tracker->pcs,
            .member_count = tracker->npcs,
            .arrived = ARENA_ARRAY(arena, pmix_proc_t, pmix_list_get_size(&tracker->local_cbs))};
        FOR_EACH_ITEM (arrival, &tracker->local_cbs, pmix_server_caddy_t)
            open.arrived[open.arrived_count++] = name_of(arrival->peer);
        arrput(all, open);
    }
    return all;
}

bool internals_collective_is_open(const void *context)
{
    FOR_EACH_ITEM (tracker, &pmix_server_globals.collectives, pmix_server_trkr_t)
        if (tracker == context)
            return true;
    return false;
}

/* ---- The event loop ---- */

void internals_check_version(void)
{
    char *series = xprintf("OpenPMIx %ld.%ld.", (long)PMIX_VERSION_MAJOR, (long)PMIX_VERSION_MINOR);
    if (!text_starts_with(PMIx_Get_version(), series))
        die("brood was built for %sx but has loaded %s: build it again", series,
            PMIx_Get_version());
    free(series);
}

static void start_on_loop(evutil_socket_t fd, short what, void *unused)
{
    loop_adopt(pmix_globals.evbase);
    sweeper = trigger_timer(sweep_closed_peers, NULL);
    FOR_EACH_ITEM (receiver, &pmix_ptl_base.posted_recvs, pmix_ptl_posted_recv_t)
        if (receiver->cbfunc == pmix_server_message_handler)
            receiver->cbfunc = on_message;
    on_start();
}

void internals_start(const struct interceptors *interceptors, void (*start)(void))
{
    intercept = interceptors;
    on_start = start;
    event_base_once(pmix_globals.evbase, -1, EV_TIMEOUT, start_on_loop, NULL, NULL);
}

static void run_delayed(void *context)
{
    struct delayed *delayed = context;
    delayed->callback(delayed->context);
    trigger_destroy(delayed->timer);
    free(delayed);
}

/* libevent looks at its timers only when no event is left that another has activated. */
void after_libpmix(loop_callback *callback, void *context)
{
    struct delayed *delayed = NEW(struct delayed);
    *delayed = (struct delayed){trigger_timer(run_delayed, delayed), callback, context};
    trigger_after(delayed->timer, 0);
}
