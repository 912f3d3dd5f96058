/* Columns of text for people. A zeroed struct with `columns` set is empty. */
#pragma once

#include "base/memory.h"

struct table {
    size_t columns;
    struct arena arena;
    char **cells; /* row by row; the first row is the heading */
};

void table_add(struct table *table, const char *format, ...) PRINTF(2, 3);
/* Prints it to stdout and empties it. */
void table_print(struct table *table);
