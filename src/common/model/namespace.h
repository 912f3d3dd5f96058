/* A job's PMIx namespace and PMI key space: UNIQUE@NUMBER. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

char *namespace_format(struct arena *arena, const char *unique, uint32_t job);
/* The job that a namespace of this DVM stands for, or 0. */
uint32_t namespace_job(const char *unique, const char *name);
