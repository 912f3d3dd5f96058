#include "base/log.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/loop.h"

static int log_fd = -1;
static const char *pointer = "";

void log_open(int fd, const char *path)
{
    log_fd = fd;
    pointer = path ? xprintf("; the DVM's log is %s", path) : "";
}

const char *log_pointer(void)
{
    return pointer;
}

void log_line(const char *format, ...)
{
    if (log_fd < 0)
        return;
    /* In UTC, as the local time would need a file; and short enough for a pipe to take it whole. */
    char line[PIPE_BUF], *text = XPRINTF_REST(format);
    uint64_t now_ms = clock_wall_us() / 1000;
    size_t length = strftime(line, sizeof line, "%FT%T",
                             gmtime_r(&(time_t){(time_t)(now_ms / 1000)}, &(struct tm){0}));
    snprintf(line + length, sizeof line - length, ".%03uZ %s", (unsigned)(now_ms % 1000), text);
    for (; line[length]; length++)
        line[length] = iscntrl((unsigned char)line[length]) ? '?' : line[length];
    line[length] = '\n';
    (void)!write(log_fd, line, length + 1);
    free(text);
}
