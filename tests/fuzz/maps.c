/* A line of /proc/PID/maps that is accepted has a range, and ends with its file and path. */
#include <string.h>

#include "base/memory.h"
#include "brood-stacks/kernel_text.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xprintf("%.*s", (int)size, (const char *)data);
    struct mapping found;
    if (mapping_parse(text, &found)) {
        REQUIRE(found.start < found.end);
        REQUIRE(text < found.file && found.file <= found.path && found.path <= text + strlen(text));
    }
    free(text);
    return 0;
}
