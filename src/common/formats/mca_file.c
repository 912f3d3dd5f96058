#include "formats/mca_file.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "formats/words.h"
#include "schema/schema.h"

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static char *bare_value(char *value)
{
    char *close = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (close && (!close[1] || close[1 + strspn(close + 1, " \t")] == '#')) {
        *close = '\0';
        return value + 1;
    }
    for (char *mark = value; (mark = strchr(mark, '#')); mark++)
        if (mark == value || isspace((unsigned char)mark[-1]))
            *mark = '\0';
    return trim(value);
}

static bool read_assignment(struct arena *arena, char *text, struct mca_line *line,
                            struct error *error)
{
    const char *name = trim(strsep(&text, "="));
    if (!text || !*name || strpbrk(name, " \t"))
        return FAIL(error, STATUS_USAGE, "expected NAME = VALUE, not '%.60s'", name);
    struct mca_entry entry = {name, bare_value(trim(text))};
    PB_APPEND(arena, line, entries, entry);
    return true;
}

static bool read_options(struct arena *arena, const char *text, struct mca_line *line,
                         struct error *error)
{
    struct words words;
    if (!words_split(arena, text, DIALECT_SHELL, &words, error))
        return false;
    for (char **word = words.items; *word;) {
        const char *option = *word + strspn(*word, "-");
        bool is_parameter = text_equal(option, "mca") && word[1] && word[2];
        if (!is_parameter && !(text_equal(option, "x") && word[1]))
            return FAIL(error, STATUS_USAGE,
                        "expected -mca NAME VALUE or -x NAME=VALUE, not '%.60s'", *word);
        struct mca_entry entry = {is_parameter ? word[1] : NULL, word[1 + is_parameter]};
        PB_APPEND(arena, line, entries, entry);
        word += 2 + is_parameter;
    }
    return true;
}

bool mca_line_parse(struct arena *arena, char *text, struct mca_line *line, struct error *error)
{
    *line = (struct mca_line){0};
    text = trim(text);
    if (!*text || *text == '#' || text_starts_with(text, "//"))
        return true;
    return *text == '-' ? read_options(arena, text, line, error)
                        : read_assignment(arena, text, line, error);
}
