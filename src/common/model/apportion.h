/* Divides a number of things in proportion to weights. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct portion {
    uint32_t weight; /* from 1 to MAX_RANKS */
    uint32_t held;   /* what it has from before */
    uint32_t most;   /* that it may be given */
    uint32_t given;
};

/* Sets each `given`, as if things went one by one to where (held + given) / weight stays lowest,
 * and to the first of equals. Returns how many found no room. */
uint32_t apportion(struct portion *portions, size_t count, uint32_t things);
