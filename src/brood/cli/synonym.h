/* Another launcher's name for an option of brood: a variable, a parameter, or a word in a list. */
#pragma once

#include "cli/option.h"

struct synonym {
    const char *names;
    const char *option; /* one that takes no value is applied if the synonym is true */
    setter *translate;  /* NULL if the option takes the value as it is */
    const char *reason; /* in place of an option: why it has no effect on a job */
};

/* In a table that ends with a row without names. Letter case does not count. NULL if it is not
 * there. */
const struct synonym *synonym_find(const struct synonym *table, const char *name, size_t length);
/* Whether the command has the synonym's option. */
bool synonym_applies(const struct synonym *synonym, const struct settings *settings);
/* `name` is for messages, and the error begins with it. */
bool synonym_apply(const struct synonym *synonym, struct settings *settings, const char *name,
                   const char *value, struct error *error);
/* The same for a value from a variable or a file, which was perhaps never meant for this command.
 * Where it cannot be honoured, it changes nothing but the notes. */
void synonym_inherit(const struct synonym *synonym, struct settings *settings, const char *name,
                     const char *value);
/* Applies a list of WORD or WORD=VALUE with commas. `choices` describes the table. */
bool synonym_apply_list(const struct synonym *table, const struct use *use, const char *choices);

/* Reads 1 or 0, yes or no, and their like. */
bool boolean_parse(const char *text, bool *yes, struct error *error);
/* Not for NULL, nor for a value that is no boolean: a path, say, asks for something. */
bool boolean_is_false(const char *text);
