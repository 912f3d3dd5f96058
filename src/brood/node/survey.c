#include "node/survey.h"

#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "formats/mca_file.h"
#include "model/variables.h"
#include "node/daemon_env.h"

#define SITE_FILE "openmpi-mca-params.conf"

static const char *value_for_ranks(const Context *context, const char *name)
{
    char **own = daemon_env_own();
    const char *entry = variables_find(context->overrides, context->n_overrides, name);
    if (!entry)
        entry = variables_find(context->env, context->n_env, name);
    if (!entry)
        entry = variables_find(own, arrlenu(own), name);
    return variable_value(entry);
}

static bool is_writable_folder(struct arena *arena, const char *path)
{
    return access(arena_printf(arena, "%s/.", path), W_OK | X_OK) == 0;
}

static void check_tmpdir(struct survey *survey, const Context *context)
{
    const char *wanted = variable_value(variables_find(context->env, context->n_env, "TMPDIR"));
    if (!wanted || *wanted != '/' || is_writable_folder(&survey->arena, wanted))
        return;
    const char *own = getenv("TMPDIR");
    survey->tmpdir = own && *own == '/' && is_writable_folder(&survey->arena, own) ? own : "/tmp";
}

static bool read_mca_file(struct survey *survey, const char *folder, const char *file)
{
    struct lines lines;
    struct error ignored;
    if (!folder || !lines_read(&survey->arena, &lines,
                               arena_printf(&survey->arena, "%s%s", folder, file), &ignored))
        return false;
    for (char *text; (text = lines_next(&lines));) {
        struct mca_line line;
        bool sound = mca_line_parse(&survey->arena, text, &line, &ignored);
        for (size_t i = 0; sound && i < line.n_entries; i++)
            if (line.entries[i].name)
                arrput(survey->mca_parameters, line.entries[i].name);
    }
    return true;
}

/* Which Open MPI a rank will load is unknown, so this takes the one that $PATH leads to. */
static void read_site_file(struct survey *survey, const Context *context)
{
    if (read_mca_file(survey, value_for_ranks(context, "OPAL_SYSCONFDIR"), "/" SITE_FILE) ||
        read_mca_file(survey, value_for_ranks(context, "OPAL_PREFIX"), "/etc/" SITE_FILE))
        return;
    const char *path = value_for_ranks(context, "PATH");
    char *rest = arena_strdup(&survey->arena, path ? path : "");
    for (const char *folder; (folder = strtok_r(rest, ":", &rest));)
        if (read_mca_file(survey, folder, "/../etc/" SITE_FILE))
            return;
    read_mca_file(survey, "/etc/openmpi", "/" SITE_FILE);
}

static void read_mca_files(struct survey *survey, const Context *context)
{
    const char *chosen = value_for_ranks(context, "OMPI_MCA_mca_base_param_files");
    if (!chosen)
        chosen = value_for_ranks(context, "OMPI_MCA_mca_param_files");
    if (!chosen) {
        read_mca_file(survey, value_for_ranks(context, "HOME"), "/.openmpi/mca-params.conf");
        read_site_file(survey, context);
        return;
    }
    char *rest = arena_strdup(&survey->arena, chosen);
    for (const char *file; (file = strtok_r(rest, ",", &rest));)
        read_mca_file(survey, "", file);
}

void survey_take(struct survey *survey, const Context *context)
{
    check_tmpdir(survey, context);
    read_mca_files(survey, context);
}

bool survey_has_mca_parameter(const struct survey *survey, const char *name)
{
    FOR_EACH (parameter, survey->mca_parameters)
        if (text_equal(*parameter, name))
            return true;
    return false;
}

void survey_clear(struct survey *survey)
{
    arrfree(survey->mca_parameters);
    arena_clear(&survey->arena);
}
