/* For the tests of all that reads hosts. */
#pragma once

#include <string.h>

#include "formats/hostlist.h"
#include "unit.h"

static struct arena arena;
static struct error error;

static int clear_arena(void **state)
{
    arena_clear(&arena);
    return 0;
}

/* As in "a=2 b=0<8", where 8 is max_slots. */
static inline const char *spell(const struct host_list *list)
{
    const char *text = "";
    for (size_t i = 0; i < list->count; i++) {
        const HostSlots *host = list->hosts[i];
        text = arena_printf(&arena, "%s%s%s=%u", text, i ? " " : "", host->name, host->slots);
        if (host->max_slots)
            text = arena_printf(&arena, "%s<%u", text, host->max_slots);
    }
    return text;
}

static inline void assert_refused(bool ok, const char *input, const char *cause)
{
    if (ok || error.status != STATUS_USAGE || !strstr(error.text, cause))
        fail_msg("'%s' should be refused for '%s': %s", input, cause, ok ? "accepted" : error.text);
}
