#include "link/tcp_port.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <string.h>

#include "base/files.h"

/* Listens on any port of every address, of IPv6 too where the host has it. */
static int open_port(uint32_t *port)
{
    int fd = socket(AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    else
        fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct sockaddr_in6 address = {0}; /* sockaddr_in has its port in the same place */
    socklen_t size = sizeof address;
    if (fd >= 0 && (listen(fd, SOMAXCONN) < 0 || getsockname(fd, (void *)&address, &size) < 0))
        fd_close(&fd);
    *port = ntohs(address.sin6_port);
    return fd;
}

static void add_addresses(struct arena *arena, Contact *contact)
{
    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        char text[NI_MAXHOST];
        bool usable = one->ifa_addr && (one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
                      getnameinfo(one->ifa_addr, sizeof(struct sockaddr_in6), text, sizeof text,
                                  NULL, 0, NI_NUMERICHOST) == 0;
        /* A link-local address ends in %INTERFACE, which means nothing on another host. */
        if (usable && !strchr(text, '%'))
            PB_APPEND(arena, contact, addresses, arena_strdup(arena, text));
    }
    freeifaddrs(all);
    if (!contact->n_addresses)
        PB_APPEND(arena, contact, addresses, "127.0.0.1");
}

int tcp_port_open(struct arena *arena, Contact *contact)
{
    *contact = (Contact)CONTACT__INIT;
    int fd = open_port(&contact->port);
    if (fd >= 0)
        add_addresses(arena, contact);
    return fd;
}
