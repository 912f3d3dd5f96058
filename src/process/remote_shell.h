/* The command line that runs something on another host. */
#pragma once

#include "base/memory.h"

/* RSH... HOST WORD..., ending with NULL, as `words` does. The words are quoted for the shell that
 * will read them there. */
char **remote_shell_argv(struct arena *arena, char *const *rsh, size_t rsh_count, const char *host,
                         const char *const *words);
