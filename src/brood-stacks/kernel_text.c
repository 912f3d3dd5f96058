#include "brood-stacks/kernel_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"

static const char *skip_word(const char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

bool mapping_parse(const char *line, struct mapping *mapping)
{
    const char *permissions = skip_word(line);
    char *rest;
    mapping->start = strtoull(line, &rest, 16);
    if (*rest != '-' || strcspn(permissions, " ") != strlen("r-xp"))
        return false;
    mapping->end = strtoull(rest + 1, NULL, 16);
    mapping->is_code = permissions[2] == 'x';
    mapping->file = skip_word(skip_word(skip_word(permissions)));
    mapping->path = skip_word(mapping->file);
    return mapping->start < mapping->end;
}

char *core_pattern_to_glob(const char *setting, pid_t pid)
{
    char *pattern = NULL;
    for (const char *at = *setting == '|' ? "" : setting; *at && *at != '\n'; at++) {
        if (*at != '%')
            text_append(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
        else if (!at[1] || *++at == '\n')
            break; /* the kernel drops a last % */
        else if (*at == 'p')
            text_append(&pattern, "%d", pid);
        else
            text_append(&pattern, "%c", *at == '%' ? '%' : '*');
    }
    return pattern;
}
