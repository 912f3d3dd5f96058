/* What signals mean to a job. */
#pragma once

#include <stdbool.h>

enum {
    DEFAULT_GRACE_MS = 5000
};

/* Whether it asks a job to end, so that SIGKILL follows after the grace time. */
bool signal_ends_job(int signal);
/* Whether the command that owns a job passes it on to the ranks. */
bool signal_is_forwarded(int signal);
/* As in "SIGSEGV (Segmentation fault)"; the caller frees it. */
char *signal_describe(int signal);
