/* brood-describe TEMPLATE OUTPUT, a tool of the build: copies a file, and puts a part made from the
 * tables of commands and options in place of each line that holds an @NAME@. */
#include "brood-describe/describe.h"

#include <stdio.h>
#include <string.h>

#include "formats/lines.h"

static void man_print_version(struct arena *arena)
{
    puts(".ds V brood " BROOD_VERSION);
}

static const struct {
    const char *marker;
    void (*print)(struct arena *arena);
} parts[] = {
    {"@MAN_VERSION@", man_print_version},     {"@MAN_COMMANDS@", man_print_commands},
    {"@MAN_OPTIONS@", man_print_options},     {"@MAN_ACCEPTED@", man_print_accepted},
    {"@MAN_IGNORED@", man_print_ignored},     {"@MAN_REFUSED@", man_print_refused},
    {"@BASH_COMMANDS@", bash_print_commands}, {"@BASH_OPTIONS@", bash_print_options},
    {"@BASH_VALUES@", bash_print_values},     {"@ZSH_COMMANDS@", zsh_print_commands},
    {"@ZSH_OPTIONS@", zsh_print_options},
};

static void print_line(struct arena *arena, const char *line)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (strstr(line, parts[i].marker)) {
            parts[i].print(arena);
            return;
        }
    }
    puts(line);
}

int main(int argc, char **argv)
{
    struct arena arena = {0};
    struct error error;
    struct lines lines;
    if (argc != 3)
        die("usage: brood-describe TEMPLATE OUTPUT");
    if (!lines_read(&arena, &lines, argv[1], &error))
        die("%s", error.text);
    if (!freopen(argv[2], "w", stdout))
        die("%s: %m", argv[2]);
    for (const char *line; (line = lines_next(&lines));)
        print_line(&arena, line);
    if (fflush(stdout) != 0)
        die("%s: %m", argv[2]);
    arena_clear(&arena);
    return 0;
}
