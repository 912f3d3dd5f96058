#include "node/rendezvous.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "formats/host_name.h"
#include "link/frame.h"
#include "process/scratch.h"

bool rendezvous_write(const struct self *identity, const char *server_nspace, const char *uri,
                      struct error *error)
{
    if (!scratch_create(error))
        return false;
    struct arena arena = {0};
    const char *name = identity->dvm->simulated && identity->daemon != HEAD_DAEMON
                           ? identity->host
                           : host_name_of_machine();
    const char *stem = arena_printf(&arena, "%s/pmix.%s.tool", scratch_folder(), name);
    const char *path = arena_printf(&arena, "%s.%s", stem, server_nspace);
    const char *text = arena_printf(&arena, "%s\n%s\n%d\n%u:%u\n%lld\n", uri, BROOD_PMIX_VERSION,
                                    getpid(), geteuid(), getegid(), (long long)time(NULL));
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool written = (fd >= 0 && fd_write_all(fd, text, strlen(text))) ||
                   FAIL(error, STATUS_RUNTIME, "cannot write %s: %m", path);
    fd_close(&fd);
    link(path, arena_printf(&arena, "%s.%d", stem, getpid()));
    link(path, arena_printf(&arena, "%s.%d", stem, getppid()));
    if (written && identity->dvm->system_server && identity->daemon == HEAD_DAEMON)
        written = scratch_link_beside(path, arena_printf(&arena, "pmix.sys.%s", name), error);
    arena_clear(&arena);
    return written;
}
