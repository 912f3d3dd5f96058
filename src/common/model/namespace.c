#include "model/namespace.h"

#include <string.h>

#include "base/text.h"

char *namespace_format(struct arena *arena, const char *unique, uint32_t job)
{
    return arena_printf(arena, "%s@%u", unique, job);
}

uint32_t namespace_job(const char *unique, const char *name)
{
    size_t length = strlen(unique);
    uint32_t job;
    bool ours = text_starts_with(name, unique) && name[length] == '@' &&
                text_to_number(name + length + 1, UINT32_MAX, &job);
    return ours ? job : 0;
}
