/* How much of a host's GPUs a rank asks for: whole devices, or a fraction of one. */
#pragma once

#include "base/error.h"
#include "schema/schema.h"

enum {
    GPU_SHARES = 1000, /* make one device */
    MAX_GPUS = 256,    /* on one host, so that an index is a byte */
    NO_GPUS = -1,      /* a 0 that the user has written, where 0 is for "not said" */
    UNHELD_GPUS = -2,  /* holds none and, unlike NO_GPUS, hides none; unlike 0, inherits nothing */
};

/* Reads 2, 0.25, 0 or Hydra's auto, as Mapping.gpu_shares. */
bool gpu_amount_parse(const char *text, int32_t *shares, struct error *error);
/* As in 2 or 0.25. */
char *gpu_amount_format(struct arena *arena, uint64_t shares);

/* The number of devices that each rank has a part in; 0 for a job that holds none. */
uint32_t gpu_amount_devices(const Mapping *mapping);
/* What it holds of each of those. */
uint32_t gpu_amount_of_each(const Mapping *mapping);
