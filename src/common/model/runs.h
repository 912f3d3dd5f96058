/* A number for each host of a job, kept so that hosts which follow one rule take no room. A run is
 * a pair: its first host, and that host's number. Each next host of the run has `step` more. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

struct runs {
    const uint32_t *pairs;
    size_t length; /* twice the number of runs */
    uint32_t step;
};

/* Those in a repeated field of a message. */
#define RUNS(message, field, step) ((struct runs){(message)->field, (message)->n_##field, step})

/* Gives `host`, which is the next, its number. The field grows as by PB_APPEND. */
#define RUNS_APPEND(arena, message, field, step, host, number)                                     \
    runs_append(arena, &(message)->field, &(message)->n_##field, step, host, number)

void runs_append(struct arena *arena, uint32_t **pairs, size_t *length, uint32_t step,
                 uint32_t host, uint32_t number);
/* The first host of the run that has this one. */
uint32_t runs_start_of(struct runs runs, uint32_t host);
/* 0 if there is no run. */
uint32_t runs_at(struct runs runs, uint32_t host);
/* With a step of 1: the first of `count` hosts that has the number, or -1. */
int runs_find(struct runs runs, uint32_t count, uint32_t number);
