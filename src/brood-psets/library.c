#include "library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>

struct object {
    int to_skip;
    char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *info, size_t size, void *data)
{
    struct object *object = data;
    if (object->to_skip-- > 0)
        return 0;
    snprintf(object->path, sizeof object->path, "%s", info->dlpi_name);
    return 1;
}

static bool is_own(const void *symbol)
{
    static const char here;
    Dl_info own, other;
    return dladdr(&here, &own) && dladdr(symbol, &other) && own.dli_fbase == other.dli_fbase;
}

static void *symbol_in(const char *path, const char *name)
{
    void *library = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return NULL;
    void *symbol = dlsym(library, name);
    dlclose(library);
    return symbol && !is_own(symbol) ? symbol : NULL;
}

/* RTLD_NEXT does not find a library that Python or R has loaded. Each object is opened outside
 * dl_iterate_phdr(), which holds one of the loader's locks. */
void *library_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);
    for (int number = 0; !symbol; number++) {
        struct object object = {.to_skip = number};
        if (!dl_iterate_phdr(copy_path, &object))
            break;
        symbol = symbol_in(object.path, name);
    }
    return symbol;
}

/* Only a library of MPI 5 counts. Unless its world is set up, MPICH 4 takes any other group for
 * that of one process, and so would make wrong communicators. */
enum abi library_abi(void)
{
    Dl_info place;
    void *call = library_symbol("PMPI_Abi_get_version");
    if (!call || !dladdr(call, &place) || symbol_in(place.dli_fname, "ompi_mpi_comm_world"))
        return ABI_OTHER;
    /* MPICH's mpi.h names it, so every library with that ABI has it. */
    return symbol_in(place.dli_fname, "MPIR_Dup_fn") ? ABI_MPICH : ABI_STANDARD;
}
