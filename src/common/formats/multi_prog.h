/* Flux's multi-prog files: on each line a set of ranks, or * for all others, and their command. */
#pragma once

#include "formats/idset.h"
#include "formats/lines.h"
#include "formats/words.h"

struct multi_prog_line {
    unsigned number;
    bool rest; /* the * line */
    struct idset ranks;
    struct words command;
};

struct multi_prog {
    const char *file;
    struct multi_prog_line *lines;
    size_t n_lines;
    const struct multi_prog_line *rest; /* or NULL */
    struct multi_prog_span *spans;      /* the ranges of all lines, ascending */
    size_t n_spans;
};

bool multi_prog_parse(struct arena *arena, struct lines *lines, struct multi_prog *config,
                      struct error *error);
/* Fails, naming the rank, if one of `count` ranks from `first` has no line. */
bool multi_prog_covers(const struct multi_prog *config, uint32_t first, uint32_t count,
                       struct error *error);
/* One more than the highest rank named. */
uint32_t multi_prog_extent(const struct multi_prog *config);
/* The command of a rank that has a line, after substitution. */
struct words multi_prog_command(struct arena *arena, const struct multi_prog *config,
                                uint32_t rank);

/* The word with `rank` for each %t and `offset` for each %o. On the * line the offset is 0. */
char *multi_prog_substitute(struct arena *arena, const char *word, uint32_t rank, uint32_t offset);
