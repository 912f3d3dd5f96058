#include "brood-openmpi/libfabric.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "brood-openmpi/opal.h"

#define FI_VERSION_1_5 0x10005
/* Lists the providers without starting any. */
#define FI_PROV_ATTR_ONLY (UINT64_C(1) << 54)

/* The starts of libfabric's structures, which it only ever extends. */
struct fi_fabric_attr {
    void *fabric;
    char *name, *prov_name;
};

struct fi_info {
    struct fi_info *next;
    uint64_t caps, mode;
    uint32_t addr_format;
    size_t src_addrlen, dest_addrlen;
    void *src_addr, *dest_addr, *handle, *tx_attr, *rx_attr, *ep_attr, *domain_attr;
    struct fi_fabric_attr *fabric_attr;
};

static bool is_of_no_use(const char *provider)
{
    static const char *const patterns[] = {/* These need a fabric. */
                                           "cxi", "efa", "opx", "psm", "psm2", "usnic", "verbs",
                                           /* Open MPI excludes these by default. */
                                           "rstream", "shm", "sockets", "tcp", "udp",
                                           /* This has neither RMA nor a way to other hosts. */
                                           "sm2",
                                           /* These only build on others. */
                                           "lnx", "off_*", "ofi_*"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], provider, 0) == 0)
            return true;
    return false;
}

/* Where the component is a file of its own, only that knows which libfabric it needs. */
static void *find_libfabric(const char *framework)
{
    void *library = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        return library;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/mca_%s_ofi.so", opal_component_folder(), framework);
    return dlopen(path, RTLD_LAZY);
}

bool libfabric_is_of_no_use(const char *framework)
{
    void *library = find_libfabric(framework);
    if (!library)
        return false;
    int (*get_info)(uint32_t version, const char *node, const char *service, uint64_t flags,
                    const struct fi_info *hints, struct fi_info **list) =
        dlsym(library, "fi_getinfo");
    void (*free_info)(struct fi_info * list) = dlsym(library, "fi_freeinfo");
    struct fi_info *providers;
    if (!get_info || !free_info ||
        get_info(FI_VERSION_1_5, NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &providers) != 0)
        return false;
    const struct fi_info *provider = providers;
    while (provider && is_of_no_use(provider->fabric_attr->prov_name))
        provider = provider->next;
    free_info(providers);
    return !provider;
}
