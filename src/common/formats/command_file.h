/* Files with a command line on each line: config files and batch files. Words are quoted as in a
 * shell, # starts a comment, and a backslash at the end continues a line. */
#pragma once

#include "formats/lines.h"
#include "formats/words.h"

struct command_line {
    unsigned number; /* where it begins */
    struct words words;
};

/* Reads the next line that has words. At the end of the file, it gives one that has none. */
bool command_file_next(struct arena *arena, struct lines *lines, struct command_line *line,
                       struct error *error);
