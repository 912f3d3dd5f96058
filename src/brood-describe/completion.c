/* The commands and options as branches of a `case` in bash and zsh. */
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "brood-describe/describe.h"

static bool offered(const struct option *option, const struct command *command)
{
    return option->kind == HONOURED && option->places & command->id;
}

void bash_print_command(struct arena *arena, const struct command *command)
{
    printf("        %s\n", command->name);
}

void bash_print_options(struct arena *arena, const struct command *command)
{
    printf("    %s) echo '", command->name);
    for (const struct option *option = options; option->help; option++) {
        if (offered(option, command))
            printf(" %s", option->names);
    }
    puts("' ;;");
}

void bash_print_values(struct arena *arena, const struct command *command)
{
    printf("    %s) case $name in\n", command->name);
    for (const struct option *option = options; option->help; option++) {
        if (!option->values || !(option->places & command->id))
            continue;
        fputs("        ", stdout);
        for (char **name = names_split(arena, option->names).items; *name; name++)
            printf("%s%s", *name + strspn(*name, "-"), name[1] ? " | " : "");
        printf(") echo '%s' ;;\n", option->values);
    }
    puts("        esac ;;");
}

static void print_zsh_word(struct arena *arena, const char *word)
{
    printf("        %s\n", text_shell_quote(arena, word));
}

void zsh_print_command(struct arena *arena, const struct command *command)
{
    print_zsh_word(arena, arena_printf(arena, "%s:%s", command->name, command->summary));
}

/* Hides what _arguments would take for its own syntax. */
static void append_escaped(char **spec, const char *text)
{
    for (; *text; text++)
        text_append(spec, "%s%c", strchr("[]:", *text) ? "\\" : "", *text);
}

static void print_zsh_option(struct arena *arena, const struct option *option, const char *name)
{
    char *spec = NULL;
    text_append(&spec, "*%s%s[", name, option->values && name[1] == '-' ? "=" : "");
    append_escaped(&spec, option->help);
    text_append(&spec, "]");
    for (char **value = names_split(arena, option->values ? option->values : "").items; *value;
         value++) {
        text_append(&spec, ":");
        append_escaped(&spec, *value);
        text_append(&spec, ":_brood_value %s", text_shell_quote(arena, *value));
    }
    print_zsh_word(arena, spec);
    arrfree(spec);
}

void zsh_print_options(struct arena *arena, const struct command *command)
{
    printf("    %s) specs=(\n", command->name);
    for (const struct option *option = options; option->help; option++) {
        if (!offered(option, command))
            continue;
        for (char **name = names_split(arena, option->names).items; *name; name++)
            print_zsh_option(arena, option, *name);
    }
    puts("    ) ;;");
}
