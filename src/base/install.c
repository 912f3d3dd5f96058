#include "base/install.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *install_program(void)
{
    static char path[PATH_MAX];
    if (!*path && readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        die("cannot find my own program: %m");
    return path;
}

char *install_helper(const char *name)
{
    const char *program = install_program();
    int folder = (int)(strrchr(program, '/') - program);
    return xprintf("%.*s/../libexec/brood/%s", folder, program, name);
}

const void *module_load(const char *name, struct error *error)
{
    char *file = xprintf("%s.so", name);
    char *path = install_helper(file);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *table = module ? dlsym(module, "brood_module") : NULL;
    if (!table)
        error_set(error, STATUS_RUNTIME, "cannot load %s: %s", name, dlerror());
    free(file);
    free(path);
    return table;
}
