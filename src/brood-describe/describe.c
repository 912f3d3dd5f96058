/* brood-describe TEMPLATE OUTPUT, a tool of the build: copies a file, and puts a part made from the
 * tables of commands and options in place of each line that holds an @NAME@. */
#include "brood-describe/describe.h"

#include <stdio.h>
#include <string.h>

#include "formats/lines.h"

/* A part is printed command by command, or else option by option. */
static const struct part {
    const char *marker;
    command_printer *print_command;
    option_printer *print_option;
    unsigned kinds; /* of those options, a bit for each */
} parts[] = {
    {"@MAN_COMMANDS@", man_print_command},
    {"@MAN_OPTIONS@", NULL, man_print_option, 1 << HEADING | 1 << HONOURED | 1 << DIALECT},
    {"@MAN_ACCEPTED@", NULL, man_print_reason, 1 << ACCEPTED},
    {"@MAN_IGNORED@", NULL, man_print_reason, 1 << IGNORED},
    {"@MAN_REFUSED@", NULL, man_print_reason, 1 << REFUSED},
    {"@BASH_COMMANDS@", bash_print_command},
    {"@BASH_OPTIONS@", bash_print_options},
    {"@BASH_VALUES@", bash_print_values},
    {"@ZSH_COMMANDS@", zsh_print_command},
    {"@ZSH_OPTIONS@", zsh_print_options},
};

static void print_part(struct arena *arena, const struct part *part)
{
    for (const struct command *command = commands; part->print_command && command->name; command++)
        part->print_command(arena, command);
    for (const struct option *option = options; option->help; option++)
        if (part->kinds & 1U << option->kind)
            part->print_option(arena, option);
}

static void print_line(struct arena *arena, const char *line)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (strstr(line, parts[i].marker)) {
            print_part(arena, &parts[i]);
            return;
        }
    }
    puts(strstr(line, "@MAN_VERSION@") ? ".ds V brood " BROOD_VERSION : line);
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
