/* The programs and libraries of all processes so far, in one address space of our own.
 *
 * Each process has its libraries at other addresses, and reading their tables anew for each would
 * take far longer than unwinding. So libdwfl knows each file once, at a shared address, and the
 * addresses of a process's code are translated. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdint.h>
#include <sys/types.h>

Dwfl *objects_dwfl(void);
/* Makes this the process whose addresses are translated. */
void objects_choose_process(pid_t pid);
/* The shared address for one in the process's code. Any other is returned as it is. */
uint64_t objects_translate(uint64_t address);
/* The other way. */
uint64_t objects_own_address(uint64_t shared);
