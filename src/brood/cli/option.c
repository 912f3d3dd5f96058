#include "cli/option.h"

#include <string.h>

static const char separators[] = " ,";

bool names_hold(const char *names, const char *name, size_t length)
{
    while (*(names += strspn(names, " ,-"))) {
        size_t found = strcspn(names, separators);
        if (found == length && memcmp(names, name, length) == 0)
            return true;
        names += found;
    }
    return false;
}

struct words names_split(struct arena *arena, const char *names)
{
    struct words words = {ARENA_ARRAY(arena, char *, strlen(names) / 2 + 2), 0};
    char *rest = arena_strdup(arena, names);
    while ((words.items[words.count] = strtok_r(rest, separators, &rest)))
        words.count++;
    return words;
}

const struct option *option_find(const char *name, size_t length, unsigned places)
{
    for (const struct option *option = options; option->help; option++) {
        if (option->places & places && names_hold(option->names, name, length))
            return option;
    }
    return NULL;
}

size_t option_value_count(const struct option *option)
{
    if (!option->values)
        return 0;
    return strchr(option->values, ' ') ? 2 : 1;
}

void option_note(const struct option *option, struct settings *settings, const char *name)
{
    if (option->kind == IGNORED)
        settings_note(settings, "%s has no effect: %s", name, option->help);
}

bool option_apply(const struct option *option, struct settings *settings, const char *value,
                  const char *second, struct error *error)
{
    if (option->kind == REFUSED)
        return FAIL(error, STATUS_USAGE, "not supported: %s", option->help);
    return !option->set || option->set(&(struct use){
                               .settings = settings,
                               .field = (char *)settings + option->field,
                               .value = option->preset ? option->preset : value,
                               .second = second,
                               .error = error,
                           });
}

bool option_apply_named(const char *name, struct settings *settings, const char *value,
                        struct error *error)
{
    return option_apply(option_find(name, strlen(name), RUN), settings, value, NULL, error);
}
