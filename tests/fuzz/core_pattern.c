/* A setting without a % matches the file of that name, whatever characters it has. */
#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"
#include "brood-stacks/kernel_text.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xprintf("%.*s", (int)size, (const char *)data);
    char *pattern = core_pattern_to_glob(text, 4711);
    REQUIRE(*text != '|' || !pattern);
    REQUIRE(!pattern || !strchr(pattern, '\n'));
    REQUIRE(!pattern || strpbrk(text, "%\n") || fnmatch(pattern, text, 0) == 0);
    arrfree(pattern);
    free(text);
    return 0;
}
