#include "model/runs.h"

#include "schema/schema.h"

enum {
    START,
    NUMBER,
    PAIR
};

static uint32_t number_in(const uint32_t *run, uint32_t step, uint32_t host)
{
    return run[NUMBER] + (host - run[START]) * step;
}

void runs_append(struct arena *arena, uint32_t **pairs, size_t *length, uint32_t step,
                 uint32_t host, uint32_t number)
{
    if (*length && number_in(*pairs + *length - PAIR, step, host) == number)
        return;
    *pairs = pb_grow(arena, *pairs, *length / PAIR, PAIR * sizeof **pairs);
    (*pairs)[*length + START] = host;
    (*pairs)[*length + NUMBER] = number;
    *length += PAIR;
}

static const uint32_t *run_of(struct runs runs, uint32_t host)
{
    size_t low = 0;
    for (size_t high = runs.length / PAIR; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (runs.pairs[middle * PAIR + START] <= host)
            low = middle;
        else
            high = middle;
    }
    return runs.pairs + low * PAIR;
}

uint32_t runs_start_of(struct runs runs, uint32_t host)
{
    return run_of(runs, host)[START];
}

uint32_t runs_at(struct runs runs, uint32_t host)
{
    return runs.length < PAIR ? 0 : number_in(run_of(runs, host), runs.step, host);
}

int runs_find(struct runs runs, uint32_t count, uint32_t number)
{
    for (size_t at = 0; at + PAIR <= runs.length; at += PAIR) {
        const uint32_t *run = runs.pairs + at;
        uint32_t end = at + PAIR < runs.length ? run[PAIR + START] : count;
        if (number >= run[NUMBER] && number - run[NUMBER] < end - run[START])
            return (int)(run[START] + number - run[NUMBER]);
    }
    return -1;
}
