#include "formats/command_file.h"

#include <string.h>

#include "base/containers.h"

/* Blanks after a backslash cannot be seen, and would turn it into a word of one space. */
static bool check_ending(const char *text, struct error *error)
{
    size_t length = strlen(text), trimmed = length;
    while (trimmed && (text[trimmed - 1] == ' ' || text[trimmed - 1] == '\t'))
        trimmed--;
    char *visible = xprintf("%.*s", (int)trimmed, text);
    bool misleads = trimmed < length && words_continue(visible, &(struct words_state){0});
    free(visible);
    return !misleads ||
           FAIL(error, STATUS_USAGE, "blanks after a backslash; remove them to continue the line");
}

/* Gathers `text` and the lines that continue it in the growing array `joined`. */
static bool join(struct lines *lines, const char *text, char **joined, struct error *error)
{
    for (struct words_state state = {0}; words_continue(text, &state);) {
        bytes_append(joined, text, strlen(text) - 1);
        if (!(text = lines_next(lines)))
            return FAIL(error, STATUS_USAGE, "a backslash continues the last line of the file");
    }
    bytes_append(joined, text, strlen(text) + 1);
    return check_ending(*joined, error);
}

bool command_file_next(struct arena *arena, struct lines *lines, struct command_line *line,
                       struct error *error)
{
    *line = (struct command_line){0};
    for (const char *text; !line->words.count && (text = lines_next(lines));) {
        char *joined = NULL;
        line->number = lines->number;
        bool good = join(lines, text, &joined, error) &&
                    words_split(arena, joined, DIALECT_SHELL, &line->words, error);
        arrfree(joined);
        if (!good)
            return lines_blame(lines->file, line->number, error);
    }
    return true;
}
