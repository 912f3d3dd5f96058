/* An entry of a file of parameters has a value, which lies within its line. */
#include "formats/mca_file.h"

#include <string.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error;
    struct lines lines;
    bool open = lines_open(&arena, &lines, "file", (const char *)data, size, &error);
    for (char *text; open && (text = lines_next(&lines));) {
        struct mca_line line;
        if (!mca_line_parse(&arena, text, &line, &error))
            REQUIRE(*error.text);
        for (size_t i = 0; i < line.n_entries; i++)
            REQUIRE(line.entries[i].value && !strchr(line.entries[i].value, '\n'));
    }
    arena_clear(&arena);
    return 0;
}
