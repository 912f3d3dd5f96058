/* The value of CUDA_VISIBLE_DEVICES and its kin: devices with commas between them.
 *
 *     device = number [ "." number ] | "GPU-" text | "MIG-" text
 *
 * A second number is a tile of an Intel GPU. As for CUDA, the list ends before the first word that
 * is no device, such as -1 or Slurm's NoDevFiles. */
#pragma once

#include "base/memory.h"

#define CUDA_DEVICES "CUDA_VISIBLE_DEVICES"
#define HIP_DEVICES "HIP_VISIBLE_DEVICES"
#define ORDINAL_DEVICES "GPU_DEVICE_ORDINAL"
#define ROCR_DEVICES "ROCR_VISIBLE_DEVICES"
#define ZE_DEVICES "ZE_AFFINITY_MASK"

/* Those five, and NULL. */
extern char *const gpu_variables[];

struct gpu_list {
    char **names; /* each once, and no more than MAX_GPUS */
    size_t n_names;
};

struct gpu_list gpu_list_parse(struct arena *arena, const char *text);
/* The devices 0 to count - 1. */
struct gpu_list gpu_list_numbered(struct arena *arena, size_t count);
/* Unless the list has it. It borrows the name. */
void gpu_list_add(struct arena *arena, struct gpu_list *list, char *name);
char *gpu_list_format(struct arena *arena, struct gpu_list list);
