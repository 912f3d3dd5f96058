#include "formats/hostlist.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "formats/host_tally.h"

enum {
    MOST_DIGITS = 9
};

bool hostlist_parse(struct arena *arena, const char *text, struct host_list *list,
                    struct error *error)
{
    struct host_tally tally = host_tally_begin(arena, list);
    bool ok =
        host_tally_add_list(&tally, arena_strdup(arena, text), PB(host_slots, .slots = 1), error);
    host_tally_end(&tally);
    if (!ok && strpbrk(text, " \t\n")) {
        struct error cause = *error;
        return FAIL(error, cause.status, "%s; put commas between hosts, and no spaces", cause.text);
    }
    if (ok && (!tally.mentions || !list->count))
        return FAIL(error, STATUS_USAGE, "'%.300s' names no host with a slot", text);
    return ok;
}

bool hostlist_merge(struct arena *arena, HostSlots *const *hosts, size_t count,
                    struct host_list *list, struct error *error)
{
    struct host_tally tally = host_tally_begin(arena, list);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = host_tally_add(&tally, hosts[i]->name, hosts[i], error);
    host_tally_end(&tally);
    return ok;
}

char *hostlist_name_after(struct arena *arena, const char *name, uint32_t steps)
{
    const char *end = name + strlen(name);
    while (end > name && !isdigit((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > name && end - start < MOST_DIGITS && isdigit((unsigned char)start[-1]))
        start--;
    if (!steps || start == end)
        return arena_strdup(arena, name);
    return arena_printf(arena, "%.*s%0*lu%s", (int)(start - name), name, (int)(end - start),
                        strtoul(start, NULL, 10) + steps, end);
}

/* The length of the name without the number that ends it. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem && length - stem < MOST_DIGITS && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return strchr(name, ':') ? length : stem;
}

/* How many names from the first on differ only in the number that ends them. */
static size_t group_length(const char *const *names, size_t count)
{
    size_t stem = stem_length(names[0]), length = 1;
    while (length < count && names[0][stem] && stem_length(names[length]) == stem &&
           names[length][stem] && strncmp(names[0], names[length], stem) == 0)
        length++;
    return length;
}

/* How many names from the first on a range such as 08-11 would give. */
static size_t range_length(const char *const *names, size_t count, size_t stem)
{
    unsigned long first = strtoul(names[0] + stem, NULL, 10);
    int width = (int)strlen(names[0] + stem);
    size_t length = 1;
    for (; length < count; length++) {
        char next[2 * MOST_DIGITS + 3];
        snprintf(next, sizeof next, "%0*lu", width, first + length);
        if (!text_equal(next, names[length] + stem))
            break;
    }
    return length;
}

static void append_group(char **out, const char *const *names, size_t count)
{
    if (count == 1) {
        text_append(out, "%s", names[0]);
        return;
    }
    size_t stem = stem_length(names[0]);
    text_append(out, "%.*s", (int)stem, names[0]);
    for (size_t i = 0, length; i < count; i += length) {
        length = range_length(names + i, count - i, stem);
        text_append(out, "%c%s", i ? ',' : '[', names[i] + stem);
        if (length > 1)
            text_append(out, "-%s", names[i + length - 1] + stem);
    }
    arrput(*out, ']');
}

char *hostlist_compress(struct arena *arena, const char *const *names, size_t count)
{
    char *text = NULL;
    for (size_t i = 0, length; i < count; i += length) {
        length = group_length(names + i, count - i);
        if (i)
            arrput(text, ',');
        append_group(&text, names + i, length);
    }
    return text_keep(arena, text);
}
