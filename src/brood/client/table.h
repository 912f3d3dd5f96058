/* Columns of text for people. A zeroed struct with `columns` set is empty. */
#pragma once

#include <stdio.h>

#include "base/memory.h"

struct table {
    size_t columns;
    struct arena arena;
    char **cells; /* row by row; the first row is the heading */
};

void table_add(struct table *table, const char *format, ...) PRINTF(2, 3);
/* Adds a cell for each of the strings. */
#define TABLE_ADD_EACH(table, ...) table_add_each(table, (const char *const[]){__VA_ARGS__, NULL})
void table_add_each(struct table *table, const char *const *cells);
/* Prints it and empties it. */
void table_print(struct table *table, FILE *out);
