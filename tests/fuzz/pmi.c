/* Any bytes on a rank's socket give whole requests, and a spawn that is accepted names a program.
 */
#include "pmi/request.h"

#include <string.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Keys that name a file would have the fuzzer read whatever path it comes up with. */
    bool names_file = false;
    for (size_t i = 0; i + 4 <= size; i++)
        names_file |= strncasecmp((const char *)data + i, "file", 4) == 0;
    struct arena arena = {0};
    struct pmi_request request;
    struct error error;
    const char *rest = (const char *)data;
    for (size_t length; (length = pmi_request_parse(&arena, rest, size, &request));) {
        REQUIRE(length <= size && rest[length - 1] == '\n' && request.command);
        JobSpec *spec = PB_NEW(&arena, job_spec);
        spec->mapping = PB_NEW(&arena, mapping);
        if (!names_file && pmi_spawn_add(&arena, spec, "/", &request, &error))
            REQUIRE(spec->n_apps == 1 && spec->apps[0]->n_argv && spec->apps[0]->count);
        rest += length;
        size -= length;
    }
    arena_clear(&arena);
    return 0;
}
