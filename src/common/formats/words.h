/* A line of text as words, with quotes and comments but with nothing expanded. */
#pragma once

#include "formats/lines.h"

enum dialect {
    /* Flux's multi-prog files. A backslash escapes in both kinds of quote, and a run of ();<>|& is
     * a word of its own. A # inside a word, which Flux takes for a comment, is refused. */
    DIALECT_FLUX,
    /* The quoting of a POSIX shell. No shell runs the words, so a bare ;<>|& is refused. */
    DIALECT_SHELL,
};

struct words {
    char **items; /* with NULL behind them */
    size_t count;
};

bool words_split(struct arena *arena, const char *line, enum dialect dialect, struct words *words,
                 struct error *error);

/* One of a config file or batch file: in DIALECT_SHELL, and continued by a backslash at its end. */
struct command_line {
    unsigned number; /* where it begins */
    struct words words;
};

/* Reads the next line that has words. At the end of the file, it gives one that has none. */
bool command_line_read(struct arena *arena, struct lines *lines, struct command_line *line,
                       struct error *error);
