/* A config file, and so the words and options of any command line, gives a job or a usage error. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/parse.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A host file's path could lead anywhere, even to a terminal that never ends. */
    if (memmem(data, size, "/dev", 4) || memmem(data, size, "/proc", 5))
        return 0;
    int fd = memfd_create("config", 0);
    REQUIRE(fd_write_all(fd, data, size));
    struct invocation invocation = {0};
    struct settings settings;
    struct error error;
    char *words[] = {"--app", arena_printf(&invocation.arena, "/proc/self/fd/%d", fd), NULL};
    if (!parse_command(command_find("run"), words, &settings, &invocation, &error))
        REQUIRE(error.status == STATUS_USAGE && *error.text);
    else if (invocation.job)
        REQUIRE(invocation.job->n_apps && protobuf_c_message_check(&invocation.job->base));
    arena_clear(&invocation.arena);
    close(fd);
    return 0;
}
