/* The hardware of this host that MPI libraries probe for. */
#pragma once

#include <stdbool.h>

/* InfiniBand, Omni-Path, EFA or Slingshot. */
bool devices_include_fabric(void);
bool devices_include_gpu(void);
