/* The log of a persistent DVM's head. Writing never waits: lines go into a pipe that its keeper
 * copies to a file (process/log_file.h), and are dropped while that is full. */
#pragma once

#include "base/memory.h"

/* Until then there is no log. `path` may be NULL. */
void log_open(int fd, const char *path);
/* For the end of a message: where the log is, or "". */
const char *log_pointer(void);
/* Puts the time before it. */
void log_line(const char *format, ...) PRINTF(1, 2);
