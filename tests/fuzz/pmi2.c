/* Any bytes on the socket of a PMI-2 client give whole requests, which read the same after they
 * have been written again, and a spawn that is accepted names a program. */
#include <string.h>

#include "base/containers.h"
#include "fuzz.h"
#include "pmi/version2.h"

static void check_round_trip(struct arena *arena, const struct pmi_request *request)
{
    const char *value = pmi_field(request, "value");
    char *message = pmi2_format(request->command, (const char *[]){"value", value, NULL});
    struct pmi_request again;
    REQUIRE(pmi2_request_parse(arena, message, arrlenu(message) - 1, &again) == 0);
    REQUIRE(pmi2_request_parse(arena, message, arrlenu(message), &again) == arrlenu(message));
    REQUIRE(!strcmp(again.command, request->command) && !strcmp(pmi_field(&again, "value"), value));
    arrfree(message);
}

static void check_spawn(struct arena *arena, const struct pmi_request *request)
{
    /* Keys that name a file would have the fuzzer read whatever path it comes up with. */
    for (size_t i = 0; i < request->n_fields; i++)
        if (strcasestr(request->fields[i]->value, "file"))
            return;
    JobSpec *spec = PB_NEW(arena, job_spec);
    spec->mapping = PB_NEW(arena, mapping);
    struct pmi_request *blocks = pmi2_spawn_blocks(arena, request);
    struct error error;
    FOR_EACH (block, blocks)
        if (pmi_spawn_add(arena, spec, "/", block, &error))
            REQUIRE(spec->apps[spec->n_apps - 1]->n_argv && spec->apps[spec->n_apps - 1]->count);
    arrfree(blocks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct pmi_request request;
    const char *rest = (const char *)data;
    for (size_t length; (length = pmi2_request_parse(&arena, rest, size, &request));) {
        REQUIRE(length <= size && request.command);
        check_round_trip(&arena, &request);
        check_spawn(&arena, &request);
        rest += length;
        size -= length;
    }
    arena_clear(&arena);
    return 0;
}
