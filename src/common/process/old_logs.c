#include "process/old_logs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/text.h"

enum {
    KEPT_LOGS = 100,
    LONGEST_LAST_LINE = 128,
};

struct old_log {
    const char *name;
    time_t written;
};

static bool has_last_line(int fd, off_t size)
{
    char tail[LONGEST_LAST_LINE + 1] = {0};
    ssize_t count = pread(fd, tail, LONGEST_LAST_LINE, MAX(size - LONGEST_LAST_LINE, 0));
    const char *before = count > 0 ? memrchr(tail, '\n', (size_t)count - 1) : NULL;
    const char *after_time = before ? strchr(before, ' ') : NULL;
    return after_time && (text_starts_with(after_time + 1, LAST_LOG_LINE "exited with ") ||
                          text_starts_with(after_time + 1, LAST_LOG_LINE "was killed by "));
}

static bool is_of_this_host(const char *name)
{
    struct utsname system = {0};
    uname(&system);
    /* The job's number comes right before it, or "cluster" would take the logs of "n1.cluster". */
    char *pattern = xprintf("*.job+([!.]).%s.log", system.nodename);
    bool matches = fnmatch(pattern, name, FNM_EXTMATCH) == 0;
    free(pattern);
    return matches;
}

/* The lock of an empty one is left alone: its keeper may be about to take it. */
static bool has_ended(int folder, const char *name, time_t *written)
{
    struct stat status = {0};
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool ended = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size &&
                 (has_last_line(fd, status.st_size) ||
                  (is_of_this_host(name) && flock(fd, LOCK_SH | LOCK_NB) == 0));
    fd_close(&fd);
    *written = status.st_mtime;
    return ended;
}

static int newest_first(const void *left, const void *right)
{
    return COMPARE(((const struct old_log *)right)->written,
                   ((const struct old_log *)left)->written);
}

/* A growing array. */
static struct old_log *list_ended(struct arena *arena, DIR *folder)
{
    struct old_log *logs = NULL;
    time_t written;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (fnmatch("*.job[0-9-]*.*.log", entry->d_name, 0) == 0 &&
            has_ended(dirfd(folder), entry->d_name, &written))
            arrput(logs, ((struct old_log){arena_strdup(arena, entry->d_name), written}));
    if (logs)
        qsort(logs, arrlenu(logs), sizeof *logs, newest_first);
    return logs;
}

/* It looks again, since a job that was requeued may have begun a log of that name meanwhile. */
static void remove_log(struct arena *arena, int folder, const char *name)
{
    if (has_ended(folder, name, &(time_t){0}) && unlinkat(folder, name, 0) == 0)
        unlinkat(folder, arena_printf(arena, "%s.old", name), 0);
}

void old_logs_prune(const char *own_log)
{
    struct arena arena = {0};
    DIR *folder =
        opendir(arena_printf(&arena, "%.*s", (int)(strrchr(own_log, '/') - own_log), own_log));
    if (folder) {
        struct old_log *logs = list_ended(&arena, folder);
        for (size_t i = KEPT_LOGS; i < arrlenu(logs); i++)
            remove_log(&arena, dirfd(folder), logs[i].name);
        arrfree(logs);
        closedir(folder);
    }
    arena_clear(&arena);
}
