/* Whatever a selection of components holds, it is only ever extended, and a second time adds
 * nothing. */
#include <string.h>

#include "brood-openmpi/exclusions.h"
#include "brood-openmpi/settings.h"
#include "fuzz.h"

static bool is_useless(const char *framework)
{
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    struct facts facts = {{5, 0, 0}, settings_in_line(text), is_useless};
    char *selection = exclusions_add(&facts, "btl", text);
    if (selection) {
        const char *excluded = text + strspn(text, "^");
        REQUIRE(*selection == '^' && strncmp(selection + 1, excluded, strlen(excluded)) == 0);
        REQUIRE(!exclusions_add(&facts, "btl", selection));
    }
    free(selection);
    free(text);
    return 0;
}
