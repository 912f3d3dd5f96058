#include "cli/synonym.h"

#include <ctype.h>
#include <string.h>

#include "cli/setters.h"

enum {
    LONGEST_NAME = 64
};

bool boolean_parse(const char *text, bool *yes, struct error *error)
{
    static const char *const words[] = {"0",   "1",  "false",    "true",   "no",      "yes",
                                        "off", "on", "f",        "t",      "disable", "enable",
                                        "n",   "y",  "disabled", "enabled"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *yes = i % 2;
        if (strcasecmp(text, words[i]) == 0)
            return true;
    }
    return FAIL(error, STATUS_USAGE, "expected 1 or 0, not '%.60s'", text);
}

const struct synonym *synonym_find(const struct synonym *table, const char *name, size_t length)
{
    char lower[LONGEST_NAME];
    if (length > sizeof lower)
        return NULL;
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    while (table->names && !names_hold(table->names, lower, length))
        table++;
    return table->names ? table : NULL;
}

static const struct option *option_of(const struct synonym *synonym, unsigned places)
{
    return option_find(synonym->option, strlen(synonym->option), places);
}

bool synonym_applies(const struct synonym *synonym, const struct settings *settings)
{
    if (synonym->reason)
        return settings->place & (TAKES_PROGRAM | BATCH | START);
    return option_of(synonym, settings->place);
}

bool boolean_is_false(const char *text)
{
    struct error ignored;
    bool yes;
    return text && boolean_parse(text, &yes, &ignored) && !yes;
}

static bool apply(const struct synonym *synonym, struct settings *settings, const char *name,
                  const char *value, struct error *error)
{
    if (synonym->translate)
        return synonym->translate(&(struct use){settings, .value = value, .error = error});
    if (synonym->reason) {
        if (!boolean_is_false(value))
            settings_note(settings, "%s has no effect: %s", name, synonym->reason);
        return true;
    }
    const struct option *option = option_of(synonym, RUN);
    if (option->set && option->values)
        return option_apply(option, settings, value, NULL, error);
    bool yes = !boolean_is_false(value);
    if (option->set && !boolean_parse(value, &yes, error))
        return false;
    if (!yes && option->set == set_toggle)
        *(toggle *)((char *)settings + option->field) = false;
    if (yes)
        option_note(option, settings, name);
    return !yes || option_apply(option, settings, NULL, NULL, error);
}

bool synonym_apply(const struct synonym *synonym, struct settings *settings, const char *name,
                   const char *value, struct error *error)
{
    return apply(synonym, settings, name, value, error) || FAIL_IN(error, "%s", name);
}

void synonym_inherit(const struct synonym *synonym, struct settings *settings, const char *name,
                     const char *value)
{
    if (!*value || !synonym_applies(synonym, settings))
        return;
    struct settings trial = *settings;
    struct error error;
    trial.inherited = true;
    if (apply(synonym, &trial, name, value, &error))
        *settings = trial;
    else
        settings_note(settings, "%s is ignored: %s", name, error.text);
    settings->inherited = false;
}

bool synonym_apply_list(const struct synonym *table, const struct use *use, const char *choices)
{
    char *rest = arena_strdup(use->settings->arena, use->value);
    if (!rest[strspn(rest, ", ")])
        return expected(use, choices);
    for (char *value; (value = strtok_r(rest, ",", &rest));) {
        const char *word = strsep(&value, "=");
        word += strspn(word, " ");
        const struct synonym *synonym = synonym_find(table, word, strlen(word));
        if (!synonym || !synonym_applies(synonym, use->settings))
            return FAIL(use->error, STATUS_USAGE, "expected %s, not '%.60s'", choices, word);
        if (!value && option_of(synonym, RUN)->values && option_of(synonym, RUN)->set)
            return FAIL(use->error, STATUS_USAGE, "%s needs =%s", word,
                        option_of(synonym, RUN)->values);
        if (!synonym_apply(synonym, use->settings, word, value ? value : "1", use->error))
            return false;
    }
    return true;
}
