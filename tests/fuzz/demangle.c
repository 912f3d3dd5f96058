/* A function's name never grows. What begins with _Z is left out: that parser is the C++ library's.
 */
#include "brood-stacks/demangle.h"

#include <string.h>

#include "base/text.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xprintf("%.*s", (int)size, (const char *)data);
    struct arena arena = {0};
    REQUIRE(strlen(demangle_shorten(&arena, text)) <= strlen(text));
    REQUIRE(text_starts_with(text, "_Z") || strlen(demangle(&arena, text)) <= strlen(text));
    arena_clear(&arena);
    free(text);
    return 0;
}
