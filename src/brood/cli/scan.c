#include "cli/scan.h"

#include <string.h>

#include "base/text.h"
#include "cli/environment.h"
#include "cli/option.h"
#include "cli/suggest.h"

/* An option as it was written. */
struct flag {
    const struct option *option;
    const char *spelling;
    const char *values[2];
};

static bool is_option(const char *word)
{
    return word && word[0] == '-' && word[1];
}

/* Understands -name, --name, --name=VALUE, and a number that touches a short name, as in -n4. */
static struct flag identify(const struct settings *settings, const char *word)
{
    const char *name = word + (word[1] == '-' ? 2 : 1), *end = name + strcspn(name, "=");
    struct flag flag = {
        .option = option_find(name, (size_t)(end - name), settings->place),
        .spelling = arena_strndup(settings->arena, word, (size_t)(end - word)),
        .values = {*end ? end + 1 : NULL},
    };
    const char *digits = name + strcspn(name, "0123456789");
    if (flag.option || *end || !*digits)
        return flag;
    const struct option *shorter = option_find(name, (size_t)(digits - name), settings->place);
    if (shorter && option_value_count(shorter) == 1)
        return (struct flag){shorter, word, {digits}};
    return flag;
}

static bool take_values(struct flag *flag, char ***words, struct error *error)
{
    const struct option *option = flag->option;
    size_t count = option_value_count(option);
    if (flag->values[0] && !count)
        return FAIL(error, STATUS_USAGE, "%s takes no value", flag->spelling);
    for (size_t i = 0; i < count; i++) {
        /* Hydra also takes a variable as one word, NAME=VALUE. */
        bool assigns = option->set == assign_variable;
        if (flag->values[i] || (i && assigns && strchr(flag->values[0], '=')))
            continue;
        if (!**words)
            return FAIL(error, STATUS_USAGE, "%s needs %s", flag->spelling, option->values);
        flag->values[i] = *(*words)++;
    }
    return true;
}

static bool take_option(struct settings *settings, char ***words, struct error *error)
{
    struct flag flag = identify(settings, *(*words)++);
    if (!flag.option)
        return suggest_option(settings, flag.spelling, error);
    if (flag.option->kind != REFUSED && !take_values(&flag, words, error))
        return false;
    if (flag.option->new_dvm_only)
        settings->new_dvm_option = flag.spelling;
    option_note(flag.option, settings, flag.spelling);
    return option_apply(flag.option, settings, flag.values[0], flag.values[1], error) ||
           FAIL_IN(error, "%s", flag.spelling);
}

bool scan_operands(struct settings *settings, char **words, struct error *error)
{
    bool options_ended = false;
    while (*words) {
        if (options_ended || !is_option(*words)) {
            PB_APPEND(settings->arena, settings, operands, *words++);
        } else if (text_equal(*words, "--")) {
            options_ended = true;
            words++;
        } else if (!take_option(settings, &words, error)) {
            return false;
        }
    }
    return true;
}

static bool is_colon(const struct settings *settings, const char *word)
{
    return word && !settings->colon_is_word && text_equal(word, ":");
}

static void close_group(struct settings *settings)
{
    PB_APPEND(settings->arena, settings, groups, settings->group);
    settings_open_group(settings);
}

/* Options that no program follows stay in the open group. */
static bool take_group(struct settings *settings, char ***words, struct error *error)
{
    while (is_option(**words) && !text_equal(**words, "--")) {
        if (!take_option(settings, words, error))
            return false;
    }
    *words += is_option(**words);
    if (is_colon(settings, **words))
        return FAIL(error, STATUS_USAGE, "no program before ':'");
    App *app = &settings->group.app;
    for (app->argv = *words; **words && !is_colon(settings, **words); ++*words)
        app->n_argv++;
    if (!app->n_argv)
        return true;
    if (!*app->argv[0])
        return FAIL(error, STATUS_USAGE, "the program's name is empty");
    close_group(settings);
    return true;
}

static bool take_groups(struct settings *settings, char **words, struct error *error)
{
    if (!take_group(settings, &words, error))
        return false;
    /* Scripts that build a command line in a loop leave a colon at its end. */
    while (*words && words[1]) {
        size_t before = settings->n_groups;
        words++;
        if (!take_group(settings, &words, error))
            return false;
        if (settings->n_groups == before)
            return FAIL(error, STATUS_USAGE,
                        "no program after ':'; to pass it as an argument, add --no-colon");
    }
    return true;
}

static bool take_config_line(struct settings *settings, char **words, struct error *error)
{
    size_t before = settings->n_groups;
    if (!take_groups(settings, words, error))
        return false;
    if (settings->config_file || settings->multi_prog_file)
        return FAIL(error, STATUS_USAGE, "a config file cannot name another file of programs");
    if (settings->n_groups == before && before)
        return FAIL(error, STATUS_USAGE, "no program; only lines at the top may lack one");
    if (!settings->n_groups)
        settings_share_group(settings);
    return true;
}

static bool take_config_file(struct settings *settings, struct error *error)
{
    struct lines lines;
    if (!lines_read(settings->arena, &lines, settings->config_file, error))
        return false;
    settings->config_file = NULL;
    settings_share_group(settings);
    for (struct command_line line;;) {
        if (!command_line_read(settings->arena, &lines, &line, error))
            return false;
        if (!line.words.count)
            break;
        if (!take_config_line(settings, line.words.items, error))
            return lines_blame(lines.file, line.number, error);
    }
    return settings->n_groups || FAIL(error, STATUS_USAGE, "%s: names no program", lines.file);
}

bool scan_programs(struct settings *settings, char **words, struct error *error)
{
    if (!take_groups(settings, words, error))
        return false;
    if (settings->help || settings->version)
        return true;
    int sources = !!settings->n_groups + !!settings->config_file + !!settings->multi_prog_file;
    if (!sources)
        return FAIL(error, STATUS_USAGE, "no program to run; see brood help %s",
                    settings->command->name);
    if (sources > 1)
        return FAIL(error, STATUS_USAGE, "give only one of a program, --app and --multi-prog");
    if (settings->multi_prog_file)
        close_group(settings);
    return !settings->config_file || take_config_file(settings, error);
}
