#include "output/target.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"

enum {
    USUAL_PIPE = 64 * 1024,
    LARGE_PIPE = 256 * 1024,
    MAX_OPEN_FILES = 128,
    FILE_MODE = 0666,
    FOLDER_MODE = 0777,
};

static void note_failure(struct target_set *set, const struct target *target)
{
    const char *stream = target->fd == STDERR_FILENO ? "stderr" : "stdout";
    /* A caller who closes stderr only asks for silence. */
    if (set->failure.status || (errno == EBADF && target->fd == STDERR_FILENO))
        return;
    if (errno == EPIPE || errno == EBADF)
        set->failure.status = STATUS_SIGNAL_BASE + SIGPIPE;
    else
        error_set(&set->failure, STATUS_RUNTIME, "cannot write %s: %m",
                  target->path ? target->path : stream);
}

static void make_parent_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, FOLDER_MODE);
        *slash = '/';
    }
}

static int create_unused_file(struct target *target)
{
    for (unsigned number = 1;; number++) {
        int fd = open(target->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
        if (fd >= 0 || errno != EEXIST)
            return fd;
        free(target->path);
        target->path = xprintf("%s.%u.out", target->stem, number);
    }
}

static int open_file(const struct target_set *set, struct target *target)
{
    /* Without O_NONBLOCK, a named pipe with no reader would hold a daemon up for ever. */
    int flags = O_WRONLY | O_APPEND | O_CLOEXEC | (set->in_daemon ? O_NONBLOCK : 0);
    if (target->created)
        return open(target->path, flags);
    if (target->stem)
        return create_unused_file(target);
    make_parent_folders(target->path);
    return open(target->path, flags | O_CREAT | O_TRUNC, FILE_MODE);
}

static void close_newest(struct target_set *set)
{
    struct target *target = arrpop(set->open);
    /* A network file system may report a full disk only now. */
    if (close(target->fd) < 0)
        note_failure(set, target);
    target->fd = -1;
}

bool target_open(struct target_set *set, struct target *target)
{
    if (target->fd >= 0)
        return true;
    if (arrlen(set->open) == MAX_OPEN_FILES)
        close_newest(set);
    while ((target->fd = open_file(set, target)) < 0 && errno == EMFILE && arrlen(set->open))
        close_newest(set);
    if (target->fd < 0) {
        note_failure(set, target);
        return false;
    }
    target->created = true;
    arrput(set->open, target);
    return true;
}

void target_write(struct target_set *set, struct target *target, const char *data, size_t length)
{
    if (!target_open(set, target))
        return;
    /* With the usual 64 kB, we and the reader of a pipe would only ever run in turns. */
    if (length > USUAL_PIPE && !target->enlarged) {
        target->enlarged = true;
        fcntl(target->fd, F_SETPIPE_SZ, LARGE_PIPE);
    }
    if (!fd_write_all(target->fd, data, length))
        note_failure(set, target);
}

void target_set_close(struct target_set *set)
{
    while (arrlen(set->open))
        close_newest(set);
    arrfree(set->open);
}
