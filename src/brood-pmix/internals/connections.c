/* How libpmix gets its connections, and forgets those that have ended. */
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "brood-pmix/internals/private.h"
#include "brood-pmix/values.h"
#include "link/helper.h"

static struct loop_event *sweeper;

/* The next four are libc's functions as libpmix sees them. Nothing else in the helper calls them.
 */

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

/* libpmix crashes if a tool leaves during its handshake, but not if it leaves after it. */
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
        loop_event_after(sweeper, 0);
    }
    return (int)syscall(SYS_shutdown, fd, how);
}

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

void internals_add_connection(int fd)
{
    pmix_pending_connection_t *connection = PMIX_NEW(pmix_pending_connection_t);
    connection->protocol = pmix_ptl_base.listener.protocol;
    connection->sd = fd;
    pmix_ptl_base.listener.cbfunc(-1, EV_WRITE, connection);
    store_note_handshake(fd);
}

const char *internals_server_uri(void)
{
    return pmix_ptl_base.listener.uri;
}

static pmix_rank_info_t *find_rank(const pmix_proc_t *name, pmix_namespace_t **job)
{
    FOR_EACH_ITEM (nspace, &pmix_globals.nspaces, pmix_namespace_t) {
        *job = nspace;
        if (text_equal(nspace->nspace, name->nspace))
            FOR_EACH_ITEM (rank, &nspace->ranks, pmix_rank_info_t)
                if (rank->pname.rank == name->rank)
                    return rank;
    }
    return NULL;
}

bool internals_connect_as_rank(void *connection_context)
{
    pmix_pending_connection_t *connection = connection_context;
    pmix_peer_t *peer = connection->peer;
    pmix_namespace_t *job;
    pmix_rank_info_t *rank = find_rank(&connection->proc, &job);
    if (!rank || connection->flag != PMIX_SINGLETON_CLIENT)
        return false;
    job->compat.bfrops = peer->nptr->compat.bfrops;
    job->compat.type = peer->nptr->compat.type;
    job->version = peer->nptr->version;
    PMIX_RELEASE(peer->nptr);
    PMIX_RETAIN(job);
    PMIX_RETAIN(rank);
    peer->nptr = job;
    peer->info = rank;
    rank->proc_cnt++;
    connection->flag = PMIX_TOOL_CLIENT;
    return true;
}

static bool is_registered(const pmix_namespace_t *nspace)
{
    FOR_EACH_ITEM (registered, &pmix_globals.nspaces, pmix_namespace_t)
        if (registered == nspace)
            return true;
    return false;
}

static bool has_connected_peer(const pmix_proc_t *name)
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
            peer_release(peer);
        } else if (!proc_from_pmix(&name).job && !has_connected_peer(&name)) {
            internals_deregister(name.nspace);
        }
    }
}

void internals_deregister(const pmix_nspace_t nspace)
{
    epilogs_take_over(nspace);
    PMIx_server_deregister_nspace(nspace, ignore_completion, NULL);
    loop_event_after(sweeper, 0);
}

void connections_start(void)
{
    sweeper = loop_timer(sweep_closed_peers, NULL);
}
