/* The stack of a process that has dumped core. */
#pragma once

#include <sys/types.h>

#include "brood-stacks/fold.h"

/* That of the thread which got the signal, as a growing array, innermost first. NULL unless the
 * kernel has written the core to a file; a relative path is taken from the current folder. */
struct stack_frame *core_unwind(pid_t pid);
