#include "sets.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *variable(int number, const char *suffix)
{
    char name[64];
    snprintf(name, sizeof name, "BROOD_PSET_%d%s", number, suffix);
    return getenv(name);
}

const char *sets_name(int number)
{
    return variable(number, "");
}

int sets_count(void)
{
    int count = 0;
    while (sets_name(count))
        count++;
    return count;
}

static int number_of(const char *name)
{
    const char *each;
    for (int number = 0; name && (each = sets_name(number)); number++)
        if (strcmp(each, name) == 0)
            return number;
    return -1;
}

/* A rank of at least `least` with `ending` behind it, or -1. */
static int take_rank(const char **text, int least, char ending)
{
    char *end;
    long rank = strtol(*text, &end, 10);
    if (end == *text || *end != ending || rank < least || rank >= INT_MAX)
        return -1;
    *text = end + 1;
    return (int)rank;
}

static bool take_range(const char **text, struct ranges *set)
{
    int first = take_rank(text, set->count ? set->items[set->count - 1][1] + 1 : 0, '-');
    int last = first < 0 ? -1 : take_rank(text, first, ',');
    if (last < 0)
        return false;
    memcpy(set->items[set->count++], (int[]){first, last, 1}, sizeof *set->items);
    set->ranks += last - first + 1;
    return true;
}

bool sets_members(const char *name, struct ranges *set)
{
    const char *text = variable(number_of(name), "_RANKS");
    if (!text)
        return false;
    *set = (struct ranges){.items = calloc(strlen(text) / strlen("0-0,") + 1, sizeof *set->items)};
    while (set->items && take_range(&text, set))
        if (!*text)
            return true;
    free(set->items);
    return false;
}
