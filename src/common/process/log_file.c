#include "process/log_file.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/log.h"
#include "base/scheduler_job.h"
#include "base/text.h"
#include "process/child.h"
#include "process/old_logs.h"

enum {
    LARGEST_LOG = 1 << 20
};

static struct {
    char *path;
    int pipe_fd, fd, stop_fd;
    size_t size;
    bool is_of_job;
    pthread_t thread;
} file = {.fd = -1};

char *log_file_path(const char *name, const char *job)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    struct utsname system = {0};
    uname(&system);
    const char *base = text_given(state) ? state : home;
    return xprintf("%s%s/brood/%s%s%s.%s.log", base ? base : "",
                   text_given(state) ? "" : "/.local/state", name, *job ? ".job" : "", job,
                   system.nodename);
}

static void start_new_file(void)
{
    char *old = xprintf("%s.old", file.path);
    make_parent_folders(file.path, S_IRWXU);
    rename(file.path, old);
    free(old);
    fd_close(&file.fd);
    file.fd = open(file.path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    flock(file.fd, LOCK_EX | LOCK_NB); /* for process/old_logs.h */
    file.size = 0;
}

static void *copy(void *unused)
{
    struct pollfd fds[] = {{file.pipe_fd, POLLIN}, {file.stop_fd, POLLIN}};
    char bytes[1 << 16];
    start_new_file();
    if (file.is_of_job)
        old_logs_prune(file.path);
    for (ssize_t count; poll(fds, COUNT_OF(fds), -1) > 0 && fds[0].revents &&
                        (count = read(file.pipe_fd, bytes, sizeof bytes)) > 0;
         file.size += (size_t)count) {
        if (file.size + (size_t)count > LARGEST_LOG)
            start_new_file();
        fd_write_all(file.fd, bytes, (size_t)count);
    }
    return NULL;
}

void log_file_start(const char *name, int pipe_fd)
{
    file.pipe_fd = pipe_fd;
    file.stop_fd = eventfd(0, EFD_CLOEXEC);
    file.path = log_file_path(name, scheduler_job());
    file.is_of_job = *scheduler_job();
    if (pthread_create(&file.thread, NULL, copy, NULL) != 0)
        die("cannot start a thread for the log");
}

void log_file_finish(int wait_status)
{
    if (!file.path)
        return;
    eventfd_write(file.stop_fd, 1);
    pthread_join(file.thread, NULL);
    char *end = NULL;
    child_describe_end(&end, wait_status);
    log_open(file.fd, NULL);
    log_line(LAST_LOG_LINE "%s", end);
    arrfree(end);
}

void log_file_point_to(const char *name, const char *job, struct error *error)
{
    char *path = log_file_path(name, job);
    size_t length = strlen(error->text);
    if (*name && access(path, F_OK) == 0)
        snprintf(error->text + length, sizeof error->text - length, "; the DVM's log is %s", path);
    free(path);
}
