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
    char *word; /* a growing array */
    struct error *error;
};

static bool among(char letter, const char *set)
{
    return letter && strchr(set, letter);
}

static bool take_quoted(struct lexer *lexer)
{
    const struct rules *rules = &dialects[lexer->dialect];
    char quote = *lexer->at++;
    const char *escaped = quote == '"' ? rules->escaped_in_double : rules->escaped_in_single;
    while (*lexer->at != quote) {
        if (!*lexer->at)
            return FAIL(lexer->error, STATUS_USAGE, "no closing quotation mark (%c)", quote);
        if (*lexer->at == '\\' && among(lexer->at[1], escaped))
            lexer->at++;
        arrput(lexer->word, *lexer->at++);
    }
    lexer->at++;
    return true;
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
        if (!(among(*lexer->at, "'\"") ? take_quoted(lexer) : take_letter(lexer)))
            return false;
    }
    return true;
}

bool words_split(struct arena *arena, const char *line, enum dialect dialect, struct words *words,
                 struct error *error)
{
    struct lexer lexer = {.dialect = dialect, .at = line + strspn(line, blanks), .error = error};
    char **items = NULL;
    bool good = true;
    arrsetcap(lexer.word, 64);
    while (good && *lexer.at && *lexer.at != '#') {
        good = take_word(&lexer);
        arrput(items, arena_strndup(arena, lexer.word, arrlenu(lexer.word)));
        arrdeln(lexer.word, 0, arrlenu(lexer.word));
        lexer.at += strspn(lexer.at, blanks);
    }
    words->count = arrlenu(items);
    arrput(items, NULL);
    words->items = arena_copy(arena, items, arrlenu(items) * sizeof *items);
    arrfree(items);
    arrfree(lexer.word);
    return good;
}

bool words_continue(const char *line, struct words_state *state)
{
    for (const char *at = line; *at; at++) {
        if (*at == '#' && !state->in_word && !state->quote)
            return false;
        bool escapes = *at == '\\' && state->quote != '\'';
        if (escapes && !at[1])
            return true;
        state->in_word = !among(*at, blanks);
        if (escapes)
            at++;
        else if (*at == state->quote)
            state->quote = 0;
        else if (!state->quote && among(*at, "'\""))
            state->quote = *at;
    }
    return false;
}
