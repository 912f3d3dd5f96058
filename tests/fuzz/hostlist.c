/* A host list that is accepted has only harmless names, and its short form gives them again. */
#include "hosts.h"

static void check_short_form(struct arena *arena, const struct host_list *list)
{
    const char **names = ARENA_ARRAY(arena, const char *, list->count);
    for (size_t i = 0; i < list->count; i++)
        names[i] = list->hosts[i]->name;
    struct host_list again = {0};
    struct error error;
    REQUIRE(hostlist_parse(arena, hostlist_compress(arena, names, list->count), &again, &error));
    REQUIRE(again.count == list->count);
    for (size_t i = 0; i < list->count; i++)
        REQUIRE(strcmp(again.hosts[i]->name, names[i]) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error;
    struct host_list list = {0};
    if (hostlist_parse(&arena, arena_strndup(&arena, (const char *)data, size), &list, &error)) {
        check_hosts(&list);
        check_short_form(&arena, &list);
    }
    arena_clear(&arena);
    return 0;
}
