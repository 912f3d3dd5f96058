#include "link/tcp_port.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"

static int open_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* For every address, of IPv6 too where the host has it. */
static int open_unbound(void)
{
    int fd = open_socket(AF_INET6);
    if (fd < 0)
        return open_socket(AF_INET);
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    return fd;
}

static int open_bound(const struct sockaddr *address)
{
    socklen_t size =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    int fd = open_socket(address->sa_family);
    if (fd >= 0 && bind(fd, address, size) < 0)
        fd_close(&fd);
    return fd;
}

static bool listen_on_any_port(int fd, uint32_t *port)
{
    struct sockaddr_in6 address = {0}; /* sockaddr_in has its port in the same place */
    socklen_t size = sizeof address;
    if (listen(fd, SOMAXCONN) < 0 || getsockname(fd, (void *)&address, &size) < 0)
        return false;
    *port = ntohs(address.sin6_port);
    return true;
}

static bool add_if_usable(struct arena *arena, const struct ifaddrs *one, Contact *contact)
{
    char text[NI_MAXHOST];
    bool usable = one->ifa_addr && one->ifa_flags & IFF_UP &&
                  getnameinfo(one->ifa_addr, sizeof(struct sockaddr_in6), text, sizeof text, NULL,
                              0, NI_NUMERICHOST) == 0;
    /* A link-local address ends in %INTERFACE, which means nothing on another host. */
    if (!usable || strchr(text, '%'))
        return false;
    PB_APPEND(arena, contact, addresses, arena_strdup(arena, text));
    return true;
}

static int open_on_all(struct arena *arena, const struct ifaddrs *all, Contact *contact)
{
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        if (!(one->ifa_flags & IFF_LOOPBACK))
            add_if_usable(arena, one, contact);
    if (!contact->n_addresses)
        PB_APPEND(arena, contact, addresses, "127.0.0.1");
    return open_unbound();
}

static int open_on_one(struct arena *arena, const struct ifaddrs *all, const char *interface,
                       Contact *contact)
{
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        if (text_equal(one->ifa_name, interface) && add_if_usable(arena, one, contact))
            return open_bound(one->ifa_addr);
    return -1;
}

int tcp_port_open(struct arena *arena, const char *interface, Contact *contact, struct error *error)
{
    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    *contact = (Contact)CONTACT__INIT;
    int fd = text_given(interface) ? open_on_one(arena, all, interface, contact)
                                   : open_on_all(arena, all, contact);
    if (!contact->n_addresses) {
        error_set(error, STATUS_RUNTIME, "no network interface %s is up with an address",
                  interface);
    } else if (fd < 0 || !listen_on_any_port(fd, &contact->port)) {
        error_set(error, STATUS_RUNTIME, "cannot open a port for other daemons: %m");
        fd_close(&fd);
    }
    freeifaddrs(all);
    return fd;
}
