#include "node/pmix_helper_env.h"

#include <unistd.h>

#include "base/text.h"
#include "model/variables.h"

char **pmix_helper_env(struct arena *arena)
{
    size_t count = text_count_words(environ);
    char **entries = ARENA_ARRAY(arena, char *, count + 1), **next = entries;
    for (char **entry = environ; *entry; entry++)
        if (!variable_misleads_pmix_server(*entry))
            *next++ = *entry;
    return entries;
}
