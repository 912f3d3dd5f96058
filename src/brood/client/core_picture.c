#include "client/core_picture.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "formats/idset.h"

enum {
    CELLS_IN_A_ROW = 16,
    NARROWEST_CELL = 4,
};

/* Neighbouring cells with the same ranks. */
struct box {
    const char *ranks;
    int cells;
};

struct row {
    const char *label;
    struct box boxes[CELLS_IN_A_ROW];
    int box_count;
};

struct picture {
    struct arena arena;
    const struct cpu_table *table;
    Level cell_level;
    uint32_t **ranks_on_thread;
    struct row *rows;
};

static const char *label_row(struct picture *picture, const struct cpu *first,
                             const struct cpu *last)
{
    char *cores = first->core == last->core
                      ? arena_printf(&picture->arena, "core %u", first->core)
                      : arena_printf(&picture->arena, "cores %u-%u", first->core, last->core);
    return arena_printf(&picture->arena, "package %u, NUMA %u, %s", first->package, first->numa,
                        cores);
}

/* Adds the row that begins with thread `first`, and returns the thread behind it. */
static uint32_t add_row(struct picture *picture, uint32_t first)
{
    const struct cpu_table *table = picture->table;
    uint32_t end = MIN(cpu_table_object_end(table, first, LEVEL__NUMA),
                       cpu_table_object_end(table, first, LEVEL__PACKAGE));
    struct row row = {0};
    uint32_t thread = first;
    for (int cell = 0; cell < CELLS_IN_A_ROW && thread < end; cell++) {
        const uint32_t *ranks = picture->ranks_on_thread[thread];
        const char *text = ranks ? idset_format(&picture->arena, ranks, arrlenu(ranks)) : ".";
        if (!ranks || !cell || !text_equal(text, row.boxes[row.box_count - 1].ranks))
            row.boxes[row.box_count++].ranks = text;
        row.boxes[row.box_count - 1].cells++;
        thread = cpu_table_object_end(table, thread, picture->cell_level);
    }
    row.label = label_row(picture, &table->cpus[first], &table->cpus[thread - 1]);
    arrput(picture->rows, row);
    return thread;
}

static void print_rows(FILE *out, const struct row *rows)
{
    int label_width = 0, cell_width = NARROWEST_CELL;
    FOR_EACH (row, rows) {
        label_width = MAX(label_width, (int)strlen(row->label));
        for (const struct box *box = row->boxes; box < row->boxes + row->box_count; box++)
            cell_width = MAX(cell_width, howmany((int)strlen(box->ranks) + 2, box->cells));
    }
    FOR_EACH (row, rows) {
        fprintf(out, "  %-*s  ", label_width, row->label);
        for (const struct box *box = row->boxes; box < row->boxes + row->box_count; box++)
            fprintf(out, "[%-*s]", box->cells * cell_width - 2, box->ranks);
        fputc('\n', out);
    }
}

void core_picture_draw(FILE *out, const struct cpu_table *table, Level bind_level,
                       const struct rank_cpus *cpus, const uint32_t *ranks, uint32_t count)
{
    struct picture picture = {.table = table};
    picture.cell_level = bind_level == LEVEL__HWTHREAD ? LEVEL__HWTHREAD : LEVEL__CORE;
    picture.ranks_on_thread = ARENA_ARRAY(&picture.arena, uint32_t *, table->count);
    for (uint32_t rank = 0; rank < count; rank++)
        for (uint32_t i = 0; i < cpus[rank].bound.count; i++)
            arrput(picture.ranks_on_thread[cpus[rank].bound.indexes[i]], ranks[rank]);
    for (uint32_t thread = 0; thread < table->count;)
        thread = add_row(&picture, thread);
    print_rows(out, picture.rows);

    for (uint32_t thread = 0; thread < table->count; thread++)
        arrfree(picture.ranks_on_thread[thread]);
    arrfree(picture.rows);
    arena_clear(&picture.arena);
}
