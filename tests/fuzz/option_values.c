/* Any value of an option or a launcher's parameter is taken, or refused with a message. The input
 * is the name, a space and the value. */
#include <string.h>

#include "cli/mca.h"
#include "fuzz.h"

/* Only those that have a syntax of their own, and read no file. */
static const char names[] = "map-by bind-to cpu-set output output-filename outfile-pattern display "
                            "runtime-options gtool exec-agent forward-signals prepend-env rmk "
                            "bootstrap-exec-args";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error = {0};
    struct settings settings;
    settings_init(&settings, &arena, &mpiexec_command);
    char *value = arena_strndup(&arena, (const char *)data, size);
    const char *name = strsep(&value, " ");
    const struct synonym *parameter = mca_find(name, strlen(name));
    if (value && names_hold(names, name, strlen(name)))
        REQUIRE(option_apply(option_find(name, strlen(name), RUN), &settings, value, "x", &error) ||
                *error.text);
    else if (value && parameter)
        REQUIRE(synonym_apply(parameter, &settings, name, value, &error) || *error.text);
    arena_clear(&arena);
    return 0;
}
