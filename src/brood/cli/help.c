#include "cli/help.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/option.h"

enum {
    PAGE_WIDTH = 80,
    HELP_COLUMN = 28,
    NAMES_SHOWN = 2,
};

/* Prints a paragraph from `column`, where the cursor is, and indents its other lines as far. */
static void print_wrapped(const char *text, int column)
{
    for (int at = column; *text;) {
        int length = (int)strcspn(text, " ");
        if (at > column && at + 1 + length >= PAGE_WIDTH)
            at = printf("\n%*s", column, "") - 1;
        at += printf("%s%.*s", at > column ? " " : "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_option(const struct option *option)
{
    struct arena arena = {0};
    struct words names = names_split(&arena, option->names);
    int at = 0;
    for (size_t i = 0; i < names.count && i < NAMES_SHOWN; i++)
        at += printf("%s%s", i ? ", " : "  ", names.items[i]);
    if (option->values)
        at += printf(" %s", option->values);
    if (at + 2 > HELP_COLUMN)
        at = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - at, "");
    print_wrapped(option->help, HELP_COLUMN);
    arena_clear(&arena);
}

void help_print_command(const struct command *command)
{
    printf("Usage: brood %s %s\n\n%s.\n", command->name, command->usage, command->summary);
    print_wrapped(command->details, 0);
    const char *title = NULL;
    for (const struct option *option = options; option->help; option++) {
        if (option->kind == HEADING)
            title = option->help;
        if (option->kind != HONOURED || !(option->places & command->id))
            continue;
        if (title)
            printf("\n%s:\n", title);
        title = NULL;
        print_option(option);
    }
    if (command->id & TAKES_PROGRAM)
        puts("\nOptions take one dash or two. brood(1) has more of mpirun's and Hydra's.");
    printf("\nExample:\n  %s\n", command->example);
}

void help_print_overview(void)
{
    puts("Usage: brood COMMAND [OPTIONS] ...\n\n"
         "Starts parallel jobs on one machine or a cluster, and looks after the jobs that\n"
         "they spawn. A DVM is a set of daemons, one on each host, that runs them.\n\n"
         "Commands:");
    for (const struct command *command = commands; command->name; command++)
        printf("  %-12s%s\n", command->name, command->summary);
    printf("\nExample:\n  %s\n\nSee brood help COMMAND, or brood(1).\n", commands[0].example);
}

void help_print_version(void)
{
    const char *banner = getenv("BROOD_VERSION_BANNER");
    puts(text_given(banner) ? banner : "brood " BROOD_VERSION);
}
