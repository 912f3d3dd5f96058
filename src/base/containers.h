/* Growing arrays (arrput, arrlenu, arrfree), maps (hmput, shput, ...) and lists (TAILQ_*). */
#pragma once

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/memory.h"

#define STBDS_REALLOC(context, old, size) xrealloc(old, size)
#define STBDS_FREE(context, old) free(old)
#include <stb_ds.h>

/* Walks `item`, a pointer, over the elements of a growing array. */
#define FOR_EACH(item, array)                                                                      \
    for (__typeof__(&*(array)) item = (array); (item) && (item) < (array) + arrlen(array); (item)++)

/* Adds `length` bytes to a growing array of char. */
void bytes_append(char **array, const void *data, size_t length);
/* Adds text to a growing array of char, and leaves a NUL behind it that its length leaves out. */
void text_append(char **array, const char *format, ...) PRINTF(2, 3);
