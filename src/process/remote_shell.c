#include "process/remote_shell.h"

#include <string.h>

#include "base/text.h"

char **remote_shell_argv(struct arena *arena, char *const *rsh, size_t rsh_count, const char *host,
                         const char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    char **argv = ARENA_ARRAY(arena, char *, rsh_count + count + 2);
    char **next = mempcpy(argv, rsh, rsh_count * sizeof *rsh);
    *next++ = arena_strdup(arena, host);
    for (size_t i = 0; i < count; i++)
        *next++ = text_shell_quote(arena, words[i]);
    return argv;
}
