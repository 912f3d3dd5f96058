/* Open MPI's files of parameters: mca-params.conf, and those of --tune. A line has NAME = VALUE, or
 * any number of -mca NAME VALUE and -x NAME[=VALUE]. # starts a comment. */
#pragma once

#include "formats/lines.h"

struct mca_entry {
    const char *name; /* NULL for -x */
    const char *value;
};

struct mca_line {
    struct mca_entry *entries;
    size_t n_entries;
};

/* The entries point into the text, which is taken apart, or into the arena. */
bool mca_line_parse(struct arena *arena, char *text, struct mca_line *line, struct error *error);
