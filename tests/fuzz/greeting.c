/* The host of a greeting is a tail of its line. */
#include "tree/greeting.h"

#include <string.h>

#include "base/memory.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = xprintf("%.*s", (int)size, (const char *)data);
    struct greeting greeting;
    if (greeting_parse(line, &greeting))
        REQUIRE(strcmp(strchr(line, '\0') - strlen(greeting.host), greeting.host) == 0);
    free(line);
    return 0;
}
