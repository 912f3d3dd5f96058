/* far_shell [-OPTION]... HOST COMMAND...: a remote shell whose every host is this one, with that
 * name and a /dev/shm of its own. */
#include <linux/sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char command[1 << 17];
    while (*++argv && **argv == '-')
        continue;
    const char *host = *argv;
    if (!host || syscall(SYS_unshare, CLONE_NEWUTS | CLONE_NEWNS) < 0 ||
        sethostname(host, strlen(host)) < 0 || mount("", "/", "", MS_REC | MS_PRIVATE, "") < 0 ||
        mount("shm", "/dev/shm", "tmpfs", 0, "") < 0)
        return 255;
    for (size_t length = 0; *++argv && length < sizeof command;)
        length += (size_t)snprintf(command + length, sizeof command - length, "%s ", *argv);
    execl("/bin/sh", "sh", "-c", command, NULL);
    return 255;
}
