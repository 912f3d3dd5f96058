#include "client/table.h"

#include <ctype.h>
#include <stdio.h>

#include "base/containers.h"

void table_add(struct table *table, const char *format, ...)
{
    char *text = XPRINTF_REST(format);
    /* An argument of a job may hold a newline, or something that a terminal would act on. */
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = '?';
    arrput(table->cells, arena_strdup(&table->arena, text));
    free(text);
}

void table_add_each(struct table *table, const char *const *cells)
{
    for (; *cells; cells++)
        table_add(table, "%s", *cells);
}

void table_print(struct table *table, FILE *out)
{
    size_t *widths = ARENA_ARRAY(&table->arena, size_t, table->columns);
    for (size_t i = 0; i < arrlenu(table->cells); i++)
        widths[i % table->columns] = MAX(widths[i % table->columns], strlen(table->cells[i]));
    for (size_t i = 0; i < arrlenu(table->cells); i++) {
        if ((i + 1) % table->columns)
            fprintf(out, "%-*s  ", (int)widths[i % table->columns], table->cells[i]);
        else
            fprintf(out, "%s\n", table->cells[i]);
    }
    arrfree(table->cells);
    arena_clear(&table->arena);
}
