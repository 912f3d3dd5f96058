/* A name is found in /etc/hosts or /etc/resolv.conf only if the text has it. */
#include "formats/own_names.h"

#include <string.h>

#include "base/memory.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xprintf("%.*s", (int)size, (const char *)data);
    REQUIRE(!own_names_share_line(text, "a", "a.org") || strcasestr(text, "a.org"));
    REQUIRE(!own_names_share_line(text, "search", "org") || strcasestr(text, "org"));
    free(text);
    return 0;
}
