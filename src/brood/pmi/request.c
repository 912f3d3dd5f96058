#include "pmi/request.h"

#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "model/spawn_keys.h"

static void add_field(struct arena *arena, struct pmi_request *request, char *key, char *value)
{
    PB_APPEND(arena, request, fields, PB_IN(arena, pair, .key = key, .value = value));
}

/* Some values may hold spaces. They run to the only key that can follow, or to the line's end. */
static char *end_of_value(const char *key, char *value)
{
    char *end = strchr(value, '\0');
    if (text_equal(key, "service"))
        return strstr(value, " port=") ? strstr(value, " port=") : end;
    if (text_equal(key, "value") || text_equal(key, "port") || text_equal(key, "message"))
        return end;
    return strchrnul(value, ' ');
}

static void parse_line(struct arena *arena, char *line, struct pmi_request *request)
{
    for (char *end = strchr(line, '\0'); end > line && end[-1] == ' ';)
        *--end = '\0';
    while (*line) {
        line += strspn(line, " ");
        const char *key = strsep(&line, "=");
        if (!line)
            break;
        char *value = line;
        line = end_of_value(key, value);
        if (*line)
            *line++ = '\0';
        add_field(arena, request, (char *)key, value);
    }
    request->command = pmi_field(request, "cmd");
}

static void parse_block(struct arena *arena, char *block, struct pmi_request *request)
{
    while (block) {
        char *value = strsep(&block, "\n");
        char *key = strsep(&value, "=");
        if (value)
            add_field(arena, request, key, value);
    }
    request->command = pmi_field(request, "mcmd");
}

size_t pmi_request_parse(struct arena *arena, const char *bytes, size_t length,
                         struct pmi_request *request)
{
    static const char block_start[] = "mcmd=";
    bool is_block =
        length >= strlen(block_start) && !memcmp(bytes, block_start, strlen(block_start));
    const char *ending = is_block ? "\nendcmd\n" : "\n";
    const char *end = length ? memmem(bytes, length, ending, strlen(ending)) : NULL;
    if (!end)
        return 0;
    *request = (struct pmi_request){0};
    char *text = arena_strndup(arena, bytes, (size_t)(end - bytes));
    if (is_block)
        parse_block(arena, text, request);
    else
        parse_line(arena, text, request);
    return (size_t)(end - bytes) + strlen(ending);
}

char *pmi_field(const struct pmi_request *request, const char *key)
{
    for (size_t i = 0; i < request->n_fields; i++)
        if (text_equal(request->fields[i]->key, key))
            return request->fields[i]->value;
    return "";
}

static bool is_numbered(const char *key, const char *stem)
{
    uint32_t number;
    return text_starts_with(key, stem) && text_to_number(key + strlen(stem), UINT32_MAX, &number);
}

/* Libraries differ in where they put the counts, but all send each list in order, and each value
 * right behind its key. */
static bool add_lists(struct arena *arena, JobSpec *spec, App *app, const char *cwd,
                      const struct pmi_request *block, struct error *error)
{
    char *key = "";
    for (size_t i = 0; i < block->n_fields; i++) {
        const char *name = block->fields[i]->key;
        char *value = arena_strdup(arena, block->fields[i]->value);
        if (is_numbered(name, "arg")) {
            PB_APPEND(arena, app, argv, value);
        } else if (is_numbered(name, "preput_key_") || is_numbered(name, "info_key_")) {
            key = value;
        } else if (is_numbered(name, "preput_val_")) {
            Pair *pair = PB_IN(arena, pair, .key = key, .value = value);
            PB_APPEND(arena, spec, preput, pair);
        } else if (is_numbered(name, "info_val_") &&
                   !spawn_key_apply(arena, spec, app, cwd, key, value, error)) {
            return false;
        }
    }
    return true;
}

bool pmi_spawn_add(struct arena *arena, JobSpec *spec, const char *cwd,
                   const struct pmi_request *block, struct error *error)
{
    App *app = PB_NEW(arena, app);
    const char *count = pmi_field(block, "nprocs");
    if (!text_to_number(count, MAX_RANKS, &app->count) || !app->count)
        return FAIL(error, STATUS_USAGE, "a spawn must be of 1 to %d ranks, not '%s'", MAX_RANKS,
                    count);
    PB_APPEND(arena, app, argv, arena_strdup(arena, pmi_field(block, "execname")));
    PB_APPEND(arena, spec, apps, app);
    return add_lists(arena, spec, app, cwd, block, error);
}

bool pmi_spawn_is_last(const struct pmi_request *block)
{
    return text_equal(pmi_field(block, "spawnssofar"), pmi_field(block, "totspawns"));
}
