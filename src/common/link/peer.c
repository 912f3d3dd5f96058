#include "link/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* The table can skip a row while other sockets come and go. */
    TABLE_READINGS = 3
};

static enum peer peer_of_user(uid_t user)
{
    return user == geteuid() ? PEER_OWN_USER : PEER_OTHER_USER;
}

/* A socket that was closed has no inode, and is reported as root's. */
static enum peer peer_of_socket(unsigned long state, unsigned long inode, uid_t user)
{
    return state == TCP_ESTABLISHED && inode ? peer_of_user(user) : PEER_OTHER_USER;
}

static enum peer unix_peer(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer_of_user(peer.uid)
                                                                      : PEER_UNKNOWN;
}

/* TCP has no credentials, but the peer's socket is in this kernel too, and has an owner. */
static enum peer ask_netlink(const struct sockaddr_in *from, const struct sockaddr_in *to)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        .header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
        .body = {.sdiag_family = AF_INET,
                 .sdiag_protocol = IPPROTO_TCP,
                 .idiag_states = 1U << TCP_ESTABLISHED,
                 .id = {.idiag_sport = from->sin_port,
                        .idiag_dport = to->sin_port,
                        .idiag_src = {from->sin_addr.s_addr},
                        .idiag_dst = {to->sin_addr.s_addr},
                        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return PEER_UNKNOWN;
    bool replied = send(kernel, &request, sizeof request, 0) == sizeof request &&
                   recv(kernel, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply &&
                   reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(kernel);
    return replied ? peer_of_socket(reply.body.idiag_state, reply.body.idiag_inode,
                                    reply.body.idiag_uid)
                   : PEER_UNKNOWN;
}

/* After its two ends a row has the state, queues, a timer, retries, owner, a timeout and inode. */
static enum peer peer_of_row(char *rest)
{
    unsigned long fields[7] = {0};
    for (int i = 0; i < 7; i++) {
        const char *field = strtok_r(rest, " ", &rest);
        if (!field)
            return PEER_OTHER_USER;
        fields[i] = strtoul(field, NULL, i == 0 ? 16 : 10);
    }
    return peer_of_socket(fields[0], fields[6], (uid_t)fields[4]);
}

/* Slower, but sandboxes such as gVisor have only this. */
static enum peer read_table(const struct sockaddr_in *from, const struct sockaddr_in *to)
{
    FILE *table = fopen("/proc/net/tcp", "re");
    if (!table)
        return PEER_UNKNOWN;
    char ends[40], row[512], *found = NULL;
    int length = snprintf(ends, sizeof ends, ": %08X:%04X %08X:%04X ", from->sin_addr.s_addr,
                          ntohs(from->sin_port), to->sin_addr.s_addr, ntohs(to->sin_port));
    while (!found && fgets(row, sizeof row, table))
        found = strstr(row, ends);
    fclose(table);
    return found ? peer_of_row(found + length) : PEER_UNKNOWN;
}

enum peer peer_identify(int fd)
{
    struct sockaddr_in here = {0}, there = {0};
    socklen_t here_size = sizeof here, there_size = sizeof there;
    if (getsockname(fd, (struct sockaddr *)&here, &here_size) < 0)
        return PEER_OTHER_USER;
    if (here.sin_family == AF_UNIX)
        return unix_peer(fd);
    if (here.sin_family != AF_INET || getpeername(fd, (struct sockaddr *)&there, &there_size) < 0)
        return PEER_OTHER_USER;
    enum peer peer = ask_netlink(&there, &here);
    for (int i = 0; peer == PEER_UNKNOWN && i < TABLE_READINGS; i++)
        peer = read_table(&there, &here);
    /* A peer that has reset the connection meanwhile is in no table. */
    bool gone = peer == PEER_UNKNOWN && getpeername(fd, (struct sockaddr *)&there, &there_size) < 0;
    return gone ? PEER_OTHER_USER : peer;
}

bool peer_is_own_user(int fd)
{
    return peer_identify(fd) == PEER_OWN_USER;
}
