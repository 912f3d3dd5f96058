#include "base/install.h"

#include <limits.h>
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
