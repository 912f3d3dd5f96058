/* at_once COUNT PROGRAM [ARG...]: the least that any launcher must do. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

int main(int argc, char **argv, char **env)
{
    int failed = argc < 3;
    for (long left = failed ? 0 : strtol(argv[1], NULL, 10); left > 0; left--)
        failed |= posix_spawnp(&(pid_t){0}, argv[2], NULL, NULL, argv + 2, env);
    for (int status; wait(&status) > 0;)
        failed |= status;
    return failed != 0;
}
