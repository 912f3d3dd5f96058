#include "formats/host_name.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/own_names.h"

enum {
    KEY_SIZE = MAX_HOST_NAME + 2
};

struct host_index_entry {
    char *key;
    size_t value;
};

/* Whether the first `length` bytes are a word that no program reads as an option or as syntax. */
static bool is_plain(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && text[i] != '_' &&
            (i == 0 || (text[i] != '-' && text[i] != '.')))
            return false;
    return length > 0;
}

const char *host_name_bare(const char *name)
{
    const char *at = strchr(name, '@');
    return at ? at + 1 : name;
}

bool host_name_is_ipv6(const char *name)
{
    char address[INET6_ADDRSTRLEN];
    struct in6_addr parsed;
    const char *zone = strchrnul(name, '%');
    if (!strchr(name, ':') || (size_t)(zone - name) >= sizeof address)
        return false;
    snprintf(address, sizeof address, "%.*s", (int)(zone - name), name);
    return inet_pton(AF_INET6, address, &parsed) == 1 &&
           (!*zone || is_plain(zone + 1, strlen(zone + 1)));
}

static bool is_address(const char *host)
{
    struct in_addr parsed;
    return strchr(host, ':') ||
           (isdigit((unsigned char)*host) && inet_pton(AF_INET, host, &parsed) == 1);
}

bool host_name_check(const char *name, struct error *error)
{
    const char *host = host_name_bare(name);
    if (strlen(name) > MAX_HOST_NAME)
        return FAIL(error, STATUS_USAGE, "the host name '%.40s...' is longer than %d characters",
                    name, MAX_HOST_NAME);
    if ((host == name || is_plain(name, (size_t)(host - name) - 1)) &&
        (is_plain(host, strlen(host)) || host_name_is_ipv6(host)))
        return true;
    return FAIL(error, STATUS_USAGE,
                "'%s' is not a host name: use letters, digits and '_', and after the first also "
                "'-' and '.'",
                name);
}

/* The length of the name without its domain. An address has no domain. */
static size_t short_length(const char *host)
{
    return is_address(host) ? strlen(host) : strcspn(host, ".");
}

bool host_names_match(const char *a, const char *b)
{
    a = host_name_bare(a);
    b = host_name_bare(b);
    size_t length = short_length(a);
    if (length != short_length(b) || strncasecmp(a, b, length) != 0)
        return false;
    return !a[length] || !b[length] || strcasecmp(a, b) == 0;
}

static bool is_own_address(const char *host)
{
    /* Read once, because a list may hold many thousands of addresses. */
    static struct ifaddrs *interfaces;
    if (!interfaces && getifaddrs(&interfaces) != 0)
        interfaces = NULL;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        char text[NI_MAXHOST];
        if (each->ifa_addr &&
            getnameinfo(each->ifa_addr, sizeof(struct sockaddr_in6), text, sizeof text, NULL, 0,
                        NI_NUMERICHOST) == 0 &&
            strcasecmp(text, host) == 0)
            return true;
    }
    return false;
}

const char *host_name_of_machine(void)
{
    static char name[MAX_HOST_NAME + 1];
    if (!*name)
        gethostname(name, sizeof name - 1);
    return name;
}

bool host_name_is_local(const char *name)
{
    const char *host = host_name_bare(name);
    if (is_address(host))
        return text_equal(host, "127.0.0.1") || text_equal(host, "::1") || is_own_address(host);
    const char *own = host_name_of_machine();
    if (!host_names_match(host, own))
        return host_names_match(host, "localhost");
    return strlen(host) <= strlen(own) || own_names_hold(own, host);
}

bool host_name_is_this_machine(const char *name)
{
    const char *in_slurm = getenv("SLURMD_NODENAME");
    return host_name_is_local(name) ||
           (in_slurm && strcasecmp(in_slurm, host_name_bare(name)) == 0);
}

/* The index holds each name in lower case, and for a.example.org also "a.", which stands for a in
 * any domain. Returns where the key's domain begins. */
static char *make_key(char key[KEY_SIZE], const char *name)
{
    snprintf(key, MAX_HOST_NAME + 1, "%s", host_name_bare(name));
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return key + short_length(key);
}

static void put_if_new(struct host_index *index, const char *key, size_t number)
{
    if (shgeti(index->entries, key) < 0)
        shput(index->entries, key, number);
}

void host_index_add(struct host_index *index, const char *name, size_t number)
{
    char key[KEY_SIZE], *domain = make_key(key, name);
    if (!index->entries)
        sh_new_arena(index->entries);
    put_if_new(index, key, number);
    if (*domain) {
        domain[1] = '\0';
        put_if_new(index, key, number);
    }
}

ptrdiff_t host_index_find(struct host_index *index, const char *name)
{
    if (!index->entries)
        return -1;
    char key[KEY_SIZE], *domain = make_key(key, name);
    ptrdiff_t at = shgeti(index->entries, key);
    if (at < 0) {
        snprintf(domain, sizeof ".", "%s", *domain ? "" : ".");
        at = shgeti(index->entries, key);
    }
    return at < 0 ? -1 : (ptrdiff_t)index->entries[at].value;
}

void host_index_clear(struct host_index *index)
{
    shfree(index->entries);
}
