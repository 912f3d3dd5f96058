/* The ranks of a set that is accepted ascend, and are counted rightly. */
#include "fuzz.h"

/* The preloaded library is no layer that a program could be linked with. */
#include "../../src/brood-psets/sets.c" // NOLINT(bugprone-suspicious-include)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Not setenv(), which keeps every value. */
    static char name[] = "BROOD_PSET_0=ocean", ranks[4096];
    int length = snprintf(ranks, sizeof ranks, "BROOD_PSET_0_RANKS=");
    if (size >= sizeof ranks - (size_t)length)
        return 0;
    memcpy(ranks + length, data, size);
    ranks[(size_t)length + size] = 0;
    REQUIRE(putenv(name) == 0 && putenv(ranks) == 0);
    struct ranges set;
    if (!sets_members("ocean", &set))
        return 0;
    int64_t last = -1, count = 0;
    for (int i = 0; i < set.count; i++) {
        REQUIRE(set.items[i][0] > last && set.items[i][1] >= set.items[i][0]);
        last = set.items[i][1];
        count += last - set.items[i][0] + 1;
    }
    REQUIRE(count > 0 && count == set.ranks);
    free(set.items);
    return 0;
}
