/* A line of text as words, with quotes and comments but with nothing expanded. */
#pragma once

#include "base/error.h"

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

/* Where a command line stands between two of its lines. It starts out zeroed. */
struct words_state {
    char quote; /* the mark that is open, or 0 */
    bool in_word;
};

/* Whether a line in DIALECT_SHELL ends in a backslash that joins the next line to it. */
bool words_continue(const char *line, struct words_state *state);
