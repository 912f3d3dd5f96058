/* The commands and options in the markup of man(7). */
#include <stdio.h>

#include "brood-describe/describe.h"

static void print_escaped(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("\\(aq", stdout);
        else
            printf("%s%c", *text == '-' ? "\\" : "", *text);
    }
}

static void print_styled(char font, const char *text, const char *after)
{
    printf("\\f%c", font);
    print_escaped(text);
    printf("\\fP%s", after);
}

void man_print_command(struct arena *arena, const struct command *command)
{
    fputs(".TP\n", stdout);
    print_styled('B', command->name, " ");
    print_styled('I', command->usage, "\n");
    print_escaped(arena_printf(arena, "%s.\n%s\n.IP\n.EX\n%s\n.EE\n", command->summary,
                               command->details, command->example));
}

static void print_names(struct arena *arena, const struct option *option)
{
    fputs(".TP\n", stdout);
    for (char **name = names_split(arena, option->names).items; *name; name++)
        print_styled('B', *name, name[1] ? ", " : "");
    if (option->values && option->kind != REFUSED)
        print_styled('I', arena_printf(arena, " %s", option->values), "");
    putchar('\n');
}

static void print_places(const struct option *option)
{
    const char *before = "(";
    for (const struct command *command = commands; command->name; command++) {
        if (option->places & command->id) {
            printf("%s%s", before, command->name);
            before = ", ";
        }
    }
    puts(*before == '(' ? "(only as mpiexec or mpirun)" : ")");
}

void man_print_option(struct arena *arena, const struct option *option)
{
    if (option->kind == HEADING) {
        printf(".SS %s\n", option->help);
        return;
    }
    print_names(arena, option);
    print_escaped(arena_printf(arena, "%s.\n", option->help));
    if (!(option->places & HELP))
        print_places(option);
}

void man_print_reason(struct arena *arena, const struct option *option)
{
    static const char *const leads[] = {
        [ACCEPTED] = "Accepted", [IGNORED] = "No effect", [REFUSED] = "Refused"};
    print_names(arena, option);
    print_escaped(arena_printf(arena, "%s: %s.\n", leads[option->kind], option->help));
}
