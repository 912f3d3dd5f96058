#include "base/install.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* A SHA-256 in hexadecimal; see scripts/seal-build. */
static char build_id[65];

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

void install_open(void)
{
    char *path = install_helper("build-id");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (fd < 0)
        return;
    flock(fd, LOCK_SH | LOCK_NB);
    if (read(fd, build_id, sizeof build_id - 1) != sizeof build_id - 1)
        *build_id = '\0';
}

const char *install_build_id(void)
{
    return *build_id ? build_id : NULL;
}
