/* Slurm's variables, one a line, give harmless hosts whose components are in order. */
#include "formats/allocation.h"

#include "base/text.h"

#include "hosts.h"

static void set_variables(char *text)
{
    clearenv();
    for (char *line; (line = strsep(&text, "\n"));)
        if (text_starts_with(line, "SLURM_") && strchr(line, '='))
            putenv(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error;
    struct allocation allocation;
    set_variables(arena_printf(&arena, "%.*s", (int)size, (const char *)data));
    if (allocation_read(&arena, &allocation, &error) && allocation.list.count) {
        check_hosts(&allocation.list);
        for (size_t i = 1; allocation.components && i < allocation.list.count; i++)
            REQUIRE(allocation.components[i - 1] <= allocation.components[i]);
    }
    clearenv();
    arena_clear(&arena);
    return 0;
}
