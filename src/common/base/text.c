#include "base/text.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"

bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_given(const char *text)
{
    return text && *text;
}

bool text_take_number(const char **text, uint32_t largest, uint32_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long long value = strtoull(*text, &end, 10);
    if (value > largest)
        return false;
    *text = end;
    *number = (uint32_t)value;
    return true;
}

bool text_to_number(const char *text, uint32_t largest, uint32_t *number)
{
    return !text[strspn(text, "0123456789")] && text_take_number(&text, largest, number);
}

size_t text_count_words(char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

char **text_copy_words(struct arena *arena, char *const *words, size_t count)
{
    char **copy = ARENA_ARRAY(arena, char *, count + 1);
    for (size_t i = 0; i < count; i++)
        copy[i] = arena_strdup(arena, words[i]);
    return copy;
}

static void append_quoted(char **out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
    if (*word && !word[strspn(word, plain)]) {
        bytes_append(out, word, strlen(word));
        return;
    }
    arrput(*out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            bytes_append(out, "'\"'\"", 4);
        arrput(*out, *word);
    }
    arrput(*out, '\'');
}

char *text_shell_join(struct arena *arena, char *const *words, size_t count)
{
    char *line = NULL;
    for (size_t i = 0; i < count; i++) {
        if (i)
            arrput(line, ' ');
        append_quoted(&line, words[i]);
    }
    return text_keep(arena, line);
}

char *text_shell_quote(struct arena *arena, const char *word)
{
    return text_shell_join(arena, (char *const *)&word, 1);
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
