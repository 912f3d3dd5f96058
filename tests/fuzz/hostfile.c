/* A host file that is accepted has only harmless names. */
#include "formats/hostfile.h"

#include "hosts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error;
    struct lines lines;
    struct host_list list = {0};
    if (lines_open(&arena, &lines, "file", (const char *)data, size, &error) &&
        hostfile_parse(&arena, &lines, LONE_HOST_ALL_CORES, &list, &error))
        check_hosts(&list);
    arena_clear(&arena);
    return 0;
}
