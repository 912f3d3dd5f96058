#include "node/pmix_helper_env.h"

#include <unistd.h>

#include "base/text.h"
#include "model/variables.h"

char **pmix_helper_env(struct arena *arena)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **entries = ARENA_ARRAY(arena, char *, count + 1), **next = entries;
    for (char **entry = environ; *entry; entry++) {
        /* The user's folders stay, last, for a dependency that is to be had nowhere else. */
        if (text_starts_with(*entry, "LD_LIBRARY_PATH=") && *variable_value(*entry))
            *next++ = arena_printf(arena, "LD_LIBRARY_PATH=%s:%s", BROOD_PMIX_LIBRARY_PATH,
                                   variable_value(*entry));
        else if (!variable_misleads_pmix_server(*entry))
            *next++ = *entry;
    }
    return entries;
}
