#include "base/random.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"

static bool fill(char *bytes, size_t size)
{
    if (syscall(SYS_getrandom, bytes, size, 0) == (long)size)
        return true;
    /* Before Linux 3.17. */
    int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    bool filled = fd >= 0 && read(fd, bytes, size) == (ssize_t)size;
    fd_close(&fd);
    return filled;
}

void random_hex(char *text, size_t size)
{
    if (!fill(text, size))
        die("cannot get random bytes: %m");
    for (size_t i = 0; i < size; i++)
        text[i] = "0123456789abcdef"[text[i] & 0xf];
    text[size - 1] = '\0';
}
