#include "cli/output_options.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "cli/setters.h"
#include "cli/synonym.h"

/* The beginning of a template. */
struct place {
    const char *path;
    bool with_job;
};

/* Whether it was one of Open MPI's qualifiers. */
static bool take_qualifier(const char *word, Format *format, struct place *place)
{
    if (strcasecmp(word, "nocopy") == 0)
        format->copy = false;
    else if (strcasecmp(word, "nojobid") == 0)
        place->with_job = false;
    else
        return strcasecmp(word, "copy") == 0 || strcasecmp(word, "raw") == 0;
    return true;
}

/* Any other colon is part of the name, and a percent sign in it stays one. */
static bool read_place(const struct use *use, struct place *place)
{
    struct arena *arena = use->settings->arena;
    char *name = arena_strdup(arena, use->value), *path = NULL;
    use->settings->format.copy = place->with_job = true;
    for (size_t at = strlen(name); strchr(name, ':') && at--;) {
        if (!strchr(":,", name[at]))
            continue;
        if (!take_qualifier(name + at + 1, &use->settings->format, place))
            break;
        name[at] = '\0';
    }
    for (const char *at = name; *at; at++)
        text_append(&path, "%s%c", *at == '%' ? "%" : "", *at);
    place->path = text_keep(arena, path);
    return *name || FAIL(use->error, STATUS_USAGE, "the name is empty");
}

static void set_files(struct settings *settings, const char *stem, const char *out, const char *err)
{
    settings->format.file = arena_printf(settings->arena, "%s%s", stem, out);
    settings->format.error_file = arena_printf(settings->arena, "%s%s", stem, err);
}

bool set_output_folder(const struct use *use)
{
    struct place place;
    if (!read_place(use, &place))
        return false;
    set_files(use->settings,
              arena_printf(use->settings->arena, "%s%s/rank.%%T/", place.path,
                           place.with_job ? "/%j" : ""),
              "stdout", "stderr");
    return true;
}

static bool set_output_stem(const struct use *use)
{
    struct place place;
    if (!read_place(use, &place))
        return false;
    set_files(
        use->settings,
        arena_printf(use->settings->arena, "%s%s.%%T.", place.path, place.with_job ? ".%j" : ""),
        "out", "err");
    return true;
}

bool set_output_words(const struct use *use)
{
    static const struct synonym words[] = {
        {"tag tag-detailed tag-fullname", "tag-output"},
        {"rank", "label"},
        {"timestamp", "timestamp-output"},
        {"merge merge-stderr-to-stdout", "merge-stderr"},
        {"dir directory", "output-filename"},
        {"file filename", "output-filename", set_output_stem},
        {0},
    };
    return synonym_apply_list(words, use, "tag, rank, timestamp, merge, dir=DIR or file=NAME");
}

bool set_display_words(const struct use *use)
{
    static const struct synonym words[] = {
        {"map map-devel alloc allocation", "display-map"},
        {"bind bindings", "report-bindings"},
        {0},
    };
    return synonym_apply_list(words, use, "map, allocation or bindings");
}

bool set_output_pattern(const struct use *use)
{
    char *template = NULL;
    for (const char *at = use->value; *at; at++) {
        if (*at == '%' && (!at[1] || !strchr("rh%", at[1]))) {
            arrfree(template);
            return expected(use, "a name with %r for the rank, %h for the host and %% for %");
        }
        arrput(template, *at);
        if (*at == '%')
            text_append(&template, "%c", *++at == 'r' ? 't' : *at);
    }
    struct use translated = *use;
    translated.value = text_keep(use->settings->arena, template);
    use->settings->has_output_pattern = true;
    return set_text(&translated);
}

void output_options_finish(struct settings *settings)
{
    Format *format = &settings->format;
    if (format->merge_stderr)
        format->error_file = "";
    else if (settings->has_output_pattern && !text_given(format->error_file) &&
             settings->place != SUBMIT)
        format->error_file = "/dev/stderr";
}
