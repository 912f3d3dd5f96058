#include "formats/words.h"

#include <string.h>

#include "base/containers.h"

static const char blanks[] = " \t";

static const struct rules {
    const char *operators;
    const char *escaped_in_single;
    const char *escaped_in_double;
} dialects[] = {
    [DIALECT_FLUX] = {"();<>|&", "\\'", "\\\""},
    [DIALECT_SHELL] = {";<>|&", "", "\\\"$`"},
};

struct lexer {
    enum dialect dialect;
    const char *at;
    struct error *error;
    struct lines *lines; /* those that may continue the text, or NULL */
    char *word;          /* a growing array */
};

static bool among(char letter, const char *set)
{
    return letter && strchr(set, letter);
}

/* At a backslash that ends the line, goes on with the next. */
static bool join_lines(struct lexer *lexer)
{
    while (lexer->lines && *lexer->at == '\\' && !lexer->at[1 + strspn(lexer->at + 1, blanks)]) {
        /* They cannot be seen, and would turn the backslash into a word of one space. */
        if (lexer->at[1])
            return FAIL(lexer->error, STATUS_USAGE,
                        "blanks after a backslash; remove them to continue the line");
        if (!(lexer->at = lines_next(lexer->lines)))
            return FAIL(lexer->error, STATUS_USAGE,
                        "a backslash continues the last line of the file");
    }
    return true;
}

static bool skip_blanks(struct lexer *lexer)
{
    do {
        lexer->at += strspn(lexer->at, blanks);
        if (!join_lines(lexer))
            return false;
    } while (among(*lexer->at, blanks));
    return true;
}

static bool take_quoted(struct lexer *lexer)
{
    const struct rules *rules = &dialects[lexer->dialect];
    char quote = *lexer->at++;
    const char *escaped = quote == '"' ? rules->escaped_in_double : rules->escaped_in_single;
    while (quote == '\'' || join_lines(lexer)) {
        if (!*lexer->at)
            return FAIL(lexer->error, STATUS_USAGE, "no closing quotation mark (%c)", quote);
        if (*lexer->at == quote) {
            lexer->at++;
            return true;
        }
        if (*lexer->at == '\\' && among(lexer->at[1], escaped))
            lexer->at++;
        arrput(lexer->word, *lexer->at++);
    }
    return false;
}

static bool take_letter(struct lexer *lexer)
{
    if (*lexer->at == '#' && lexer->dialect == DIALECT_FLUX)
        return FAIL(lexer->error, STATUS_USAGE,
                    "a # inside a word; quote it, or put a space before it to start a comment");
    if (*lexer->at == '\\' && !*++lexer->at)
        return FAIL(lexer->error, STATUS_USAGE,
                    "a backslash at the end of the line, which cannot be continued");
    arrput(lexer->word, *lexer->at++);
    return true;
}

static bool take_word(struct lexer *lexer)
{
    const char *operators = dialects[lexer->dialect].operators;
    size_t run = strspn(lexer->at, operators);
    if (run && lexer->dialect == DIALECT_SHELL)
        return FAIL(lexer->error, STATUS_USAGE,
                    "no shell reads this '%c'; quote it, or write sh -c '...'", *lexer->at);
    if (run) {
        bytes_append(&lexer->word, lexer->at, run);
        lexer->at += run;
        return true;
    }
    while (*lexer->at && !among(*lexer->at, blanks) && !among(*lexer->at, operators)) {
        if (!(among(*lexer->at, "'\"") ? take_quoted(lexer) : take_letter(lexer)) ||
            !join_lines(lexer))
            return false;
    }
    return true;
}

static bool take_words(struct arena *arena, struct lexer lexer, struct words *words)
{
    char **items = NULL;
    bool good = skip_blanks(&lexer);
    while (good && *lexer.at && *lexer.at != '#') {
        good = take_word(&lexer) && skip_blanks(&lexer);
        arrput(items, text_keep(arena, lexer.word));
        lexer.word = NULL;
    }
    words->count = arrlenu(items);
    arrput(items, NULL);
    words->items = arena_copy(arena, items, arrlenu(items) * sizeof *items);
    arrfree(items);
    return good;
}

bool words_split(struct arena *arena, const char *line, enum dialect dialect, struct words *words,
                 struct error *error)
{
    return take_words(arena, (struct lexer){dialect, line, error}, words);
}

bool command_line_read(struct arena *arena, struct lines *lines, struct command_line *line,
                       struct error *error)
{
    *line = (struct command_line){0};
    for (const char *text; !line->words.count && (text = lines_next(lines));) {
        line->number = lines->number;
        if (!take_words(arena, (struct lexer){DIALECT_SHELL, text, error, lines}, &line->words))
            return lines_blame(lines->file, line->number, error);
    }
    return true;
}
