#include "model/apportion.h"

#include <sys/param.h>

/* A level is things per weight, in fixed point. */
enum {
    FRACTION_BITS = 20,
    LEVEL_BITS = 43,
};

static uint32_t given_at(const struct portion *portion, uint64_t level)
{
    uint64_t total = (level * portion->weight) >> FRACTION_BITS;
    return total <= portion->held ? 0 : (uint32_t)MIN(total - portion->held, portion->most);
}

static uint64_t sum_at(const struct portion *portions, size_t count, uint64_t level)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += given_at(&portions[i], level);
    return sum;
}

uint32_t apportion(struct portion *portions, size_t count, uint32_t things)
{
    /* The highest level that takes no more things than there are. */
    uint64_t level = 0;
    for (uint64_t step = 1ULL << (LEVEL_BITS - 1); step; step /= 2)
        if (sum_at(portions, count, level + step) <= things)
            level += step;

    uint32_t left = things - (uint32_t)sum_at(portions, count, level);
    for (size_t i = 0; i < count; i++) {
        uint32_t sure = given_at(&portions[i], level);
        uint32_t tied = MIN(given_at(&portions[i], level + 1) - sure, left);
        portions[i].given = sure + tied;
        left -= tied;
    }
    return left;
}
