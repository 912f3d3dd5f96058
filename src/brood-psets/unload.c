/* libbrood-psets.so, which is preloaded into the ranks of a job that has process sets.
 *
 * Open MPI 5.0 misuses PMIx_Value_unload() in its code for process sets, under any launcher. It
 * counts a set's members in the variable that it also passes for the length of a name, and crashes.
 * And it passes the address of the number of sets where that of a pointer belongs, and so finds
 * none. This stands in for that function, and gives those calls what they expect. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* From PMIx's stable ABI. */
enum {
    TYPE_STRING = 3,
    TYPE_SIZE = 4,
    STATUS_NOT_SUPPORTED = -47,
};

struct value {
    uint16_t type;
    size_t size; /* one member of a union */
};

typedef int unload_function(struct value *value, void **data, size_t *size);
__attribute__((visibility("default"))) unload_function PMIx_Value_unload;

static bool is_in_open_mpi(const void *address)
{
    Dl_info place;
    return dladdr(address, &place) && place.dli_fname && strstr(place.dli_fname, "libmpi.so");
}

/* RTLD_NEXT does not find a library that Python or R has loaded. */
static int call_libpmix(struct value *value, void **data, size_t *size)
{
    void *library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD);
    unload_function *unload = dlsym(library ? library : RTLD_NEXT, "PMIx_Value_unload");
    int status = unload ? unload(value, data, size) : STATUS_NOT_SUPPORTED;
    if (library)
        dlclose(library);
    return status;
}

int PMIx_Value_unload(struct value *value, void **data, size_t *size)
{
    bool concerned = value && data && (value->type == TYPE_STRING || value->type == TYPE_SIZE) &&
                     is_in_open_mpi(__builtin_return_address(0));
    if (concerned && value->type == TYPE_SIZE && !*data) {
        memcpy((void *)data, &value->size, sizeof value->size);
        return 0;
    }
    size_t unused;
    return call_libpmix(value, data, concerned && value->type == TYPE_STRING ? &unused : size);
}
