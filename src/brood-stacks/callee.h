/* Finds the function that a caller has named. One that ends by jumping to another has no frame of
 * its own, as MPI_Recv in some libraries. */
#pragma once

#include <stdint.h>

/* For a call into a shared library, from the return address. `memory` is /proc/PID/mem, and both
 * addresses are the process's own. 0 if it is another kind of call, or another processor. */
uint64_t callee_of(int memory, uint64_t return_address);
