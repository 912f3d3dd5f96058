/* A `soft` key gives numbers within the limit, and the same ones under a limit that they meet. */
#include "formats/soft.h"

#include "base/memory.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error;
    struct soft_range range, again;
    const char *text = arena_strndup(&arena, (const char *)data, size);
    if (soft_parse(text, 1000, &range, &error)) {
        REQUIRE(range.least <= range.most && range.most <= 1000 && !range.least == !range.most);
        REQUIRE(soft_parse(text, range.most, &again, &error));
        REQUIRE(again.least == range.least && again.most == range.most);
    }
    arena_clear(&arena);
    return 0;
}
