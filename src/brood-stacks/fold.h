/* Chooses the frames of a stack that tell where the program is, so that ranks which wait in the
 * same call compare equal. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct stack_frame {
    const char *function; /* NULL if unknown */
    const char *object;   /* the name of the program or library, without its folder */
    const char *source;   /* FILE:LINE, or NULL */
};

/* Whether it is a library of MPI's or the system's, whose source lines are never shown. */
bool object_is_folded(const char *object);
/* The frames and the lines are innermost first. Returns a growing array with at least one line. */
char *fold_stack(const struct stack_frame *frames, size_t count);
