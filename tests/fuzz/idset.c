/* A set that is accepted has no id twice, and none past the limit. */
#include "formats/idset.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error;
    struct idset set;
    if (idset_parse(&arena, arena_strndup(&arena, (const char *)data, size), &set, &error)) {
        idset_sort(&set);
        uint64_t end = 0;
        for (size_t i = 0; i < set.count; i++) {
            REQUIRE(set.ranges[i].count && set.ranges[i].first >= end);
            end = (uint64_t)set.ranges[i].first + set.ranges[i].count;
        }
        REQUIRE(end <= LARGEST_ID + 1ULL);
    }
    arena_clear(&arena);
    return 0;
}
