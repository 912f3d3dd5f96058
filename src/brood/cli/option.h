/* Options. One table drives the parser, the help, the man page and the shell completion. */
#pragma once

#include "cli/settings.h"

/* One use of an option. */
struct use {
    struct settings *settings;
    void *field;        /* the member of the settings that the option's row names */
    const char *value;  /* the first value, or the row's preset */
    const char *second; /* of an option with two values */
    struct error *error;
};

typedef bool setter(const struct use *use);

enum option_kind {
    HONOURED,
    DIALECT,  /* another launcher's way to say it: honoured, but listed only in the man page */
    ACCEPTED, /* it asks for what brood does anyway, which `help` says */
    IGNORED,  /* the job means the same without it; a message gives `help` as the reason */
    REFUSED,  /* `help` says why, or what to write instead */
    HEADING,  /* no option: `help` is the title of the rows that follow */
};

struct option {
    const char *names;  /* with spaces between them; each works with one dash or two */
    const char *values; /* a word in capitals for each value that it takes, or NULL */
    unsigned places;    /* a set of command_id */
    const char *help;
    setter *set;
    size_t field;
    const char *preset;
    enum option_kind kind;
    bool new_dvm_only;
};

/* Ends with a row that has no help. */
extern const struct option options[];

/* The option that has this name, less its dashes, in one of `places`; or NULL. */
const struct option *option_find(const char *name, size_t length, unsigned places);
size_t option_value_count(const struct option *option);
/* For an option that is IGNORED, leaves the message about it. `name` is as the user wrote it. */
void option_note(const struct option *option, struct settings *settings, const char *name);
bool option_apply(const struct option *option, struct settings *settings, const char *value,
                  const char *second, struct error *error);
/* Applies the option of `brood run` that has this name. */
bool option_apply_named(const char *name, struct settings *settings, const char *value,
                        struct error *error);
/* The names that a row's `names` or a list with commas holds. */
struct words names_split(struct arena *arena, const char *names);
/* Whether the name is among those. */
bool names_hold(const char *names, const char *name, size_t length);
