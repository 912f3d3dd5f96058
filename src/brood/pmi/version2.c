#include "pmi/version2.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"

enum {
    LENGTH_SIZE = 6,
    LONGEST_BODY = 999999,
};

bool pmi2_begins_with(char byte)
{
    return byte == ' ' || isdigit((unsigned char)byte);
}

static bool read_length(const char *bytes, uint32_t *length)
{
    char field[LENGTH_SIZE + 1] = "";
    memcpy(field, bytes, LENGTH_SIZE);
    const char *rest = field + strspn(field, " ");
    return text_take_number(&rest, LONGEST_BODY, length) && !rest[strspn(rest, " ")];
}

/* Ends the value at its semicolon, and returns what follows that, or NULL if there is none. */
static char *unescape_value(char *value)
{
    for (char *from = value, *to = value; *from; *to++ = *from++) {
        if (*from == ';' && *++from != ';') {
            *to = '\0';
            return from;
        }
    }
    return NULL;
}

static bool parse_body(struct arena *arena, char *body, struct pmi_request *request)
{
    while (*body) {
        char *key = strsep(&body, "="), *value = body;
        if (!value || !(body = unescape_value(value)))
            return false;
        PB_APPEND(arena, request, fields, PB_IN(arena, pair, .key = key, .value = value));
    }
    return true;
}

size_t pmi2_request_parse(struct arena *arena, const char *bytes, size_t length,
                          struct pmi_request *request)
{
    uint32_t size;
    *request = (struct pmi_request){.command = ""};
    if (length < LENGTH_SIZE)
        return 0;
    if (!read_length(bytes, &size)) /* so nothing tells where the next one begins */
        return length;
    if (length - LENGTH_SIZE < size)
        return 0;
    if (parse_body(arena, arena_strndup(arena, bytes + LENGTH_SIZE, size), request))
        request->command = pmi_field(request, "cmd");
    return LENGTH_SIZE + size;
}

static void append_field(char **message, const char *key, const char *value)
{
    text_append(message, "%s=", key);
    for (; *value; value++) {
        if (*value == ';')
            arrput(*message, ';');
        arrput(*message, *value);
    }
    arrput(*message, ';');
}

char *pmi2_format(const char *command, const char *const *fields)
{
    char *message = NULL, length[32];
    arrsetlen(message, LENGTH_SIZE);
    append_field(&message, "cmd", command);
    for (; fields[0]; fields += 2)
        if (fields[1])
            append_field(&message, fields[0], fields[1]);
    snprintf(length, sizeof length, "%*zu", LENGTH_SIZE, arrlenu(message) - LENGTH_SIZE);
    memcpy(message, length, LENGTH_SIZE);
    return message;
}

static Pair *rename_field(struct arena *arena, Pair *field)
{
    static const char *const stems[][2] = {{"subcmd", "execname"},   {"maxprocs", "nprocs"},
                                           {"argv", "arg"},          {"ppkey", "preput_key_"},
                                           {"ppval", "preput_val_"}, {"infokey", "info_key_"},
                                           {"infoval", "info_val_"}};
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (text_starts_with(field->key, stems[i][0]))
            return PB_IN(
                arena, pair, .value = field->value,
                .key = arena_printf(arena, "%s%s", stems[i][1], field->key + strlen(stems[i][0])));
    return field;
}

struct pmi_request *pmi2_spawn_blocks(struct arena *arena, const struct pmi_request *request)
{
    struct pmi_request *blocks = NULL, block = {"spawn"};
    bool has_program = false;
    for (size_t i = 0; i < request->n_fields; i++) {
        bool is_program = text_equal(request->fields[i]->key, "subcmd");
        if (is_program && has_program) {
            arrput(blocks, block);
            block = (struct pmi_request){"spawn"};
        }
        has_program |= is_program;
        PB_APPEND(arena, &block, fields, rename_field(arena, request->fields[i]));
    }
    arrput(blocks, block);
    return blocks;
}
