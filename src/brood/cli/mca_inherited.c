#include "cli/mca_inherited.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "cli/mca.h"
#include "formats/mca_file.h"

struct setting {
    const struct synonym *synonym;
    const char *source; /* for messages */
    const char *value;
    bool in_file;
    int place; /* among those found */
};

struct found {
    struct arena *arena;
    struct setting *settings;
    size_t n_settings;
};

static void add(struct found *found, struct setting setting)
{
    /* A row without names stands for many parameters. */
    for (size_t i = 0; *setting.synonym->names && i < found->n_settings; i++)
        if (found->settings[i].synonym == setting.synonym)
            found->settings[i].value = "";
    setting.place = (int)found->n_settings;
    PB_APPEND(found->arena, found, settings, setting);
}

static void add_entry(struct found *found, const struct lines *lines, struct mca_entry entry)
{
    static const struct synonym variable = {"", "genv"};
    const struct synonym *synonym =
        entry.name ? mca_find(entry.name, strlen(entry.name)) : &variable;
    if (synonym)
        add(found, (struct setting){synonym,
                                    arena_printf(found->arena, "%s: line %u: %s", lines->file,
                                                 lines->number, entry.name ? entry.name : "-x"),
                                    entry.value, true});
}

/* The ranks' library reads the same files, and names the lines that are no parameters. */
static void read_file(struct found *found, const char *path)
{
    struct lines lines;
    struct error ignored;
    if (access(path, R_OK) < 0 || !lines_read(found->arena, &lines, path, &ignored))
        return;
    for (char *text; (text = lines_next(&lines));) {
        struct mca_line line;
        bool ok = mca_line_parse(found->arena, text, &line, &ignored);
        for (size_t i = 0; ok && i < line.n_entries; i++)
            add_entry(found, &lines, line.entries[i]);
    }
}

static void read_file_in(struct found *found, const char *folder, const char *name)
{
    if (text_given(folder))
        read_file(found, arena_printf(found->arena, "%s/%s", folder, name));
}

/* The folder of settings of the Open MPI that the user has loaded, or NULL. */
static const char *site_folder(struct arena *arena)
{
    if (text_given(getenv("OPAL_SYSCONFDIR")))
        return getenv("OPAL_SYSCONFDIR");
    if (text_given(getenv("OPAL_PREFIX")))
        return arena_printf(arena, "%s/etc", getenv("OPAL_PREFIX"));
    const char *path = getenv("PATH");
    char *rest = arena_strdup(arena, path ? path : "");
    for (const char *bin; (bin = strtok_r(rest, ":", &rest));) {
        if (*bin != '/' || access(arena_printf(arena, "%s/ompi_info", bin), X_OK) < 0)
            continue;
        bool of_system = text_equal(bin, "/usr/bin") || text_equal(bin, "/bin");
        return of_system ? "/etc/openmpi" : arena_printf(arena, "%s/../etc", bin);
    }
    return NULL;
}

/* The first of the list wins. */
static void read_listed_files(struct found *found, const char *list)
{
    char *paths = arena_strdup(found->arena, list);
    for (char *comma; (comma = strrchr(paths, ',')); *comma = '\0')
        read_file(found, comma + 1);
    read_file(found, paths);
}

static void read_files(struct found *found)
{
    const char *site = site_folder(found->arena), *home = getenv("HOME");
    const char *listed = getenv("OMPI_MCA_mca_base_param_files");
    read_file_in(found, site, "prte-mca-params.conf");
    if (!listed)
        read_file_in(found, site, "openmpi-mca-params.conf");
    read_file_in(found, home, ".prte/mca-params.conf");
    if (listed)
        read_listed_files(found, listed);
    else
        read_file_in(found, home, ".openmpi/mca-params.conf");
}

static void read_variables(struct found *found, const char *prefix)
{
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (!equals || !text_starts_with(*entry, prefix))
            continue;
        const char *name = *entry + strlen(prefix);
        const struct synonym *synonym = mca_find(name, (size_t)(equals - name));
        if (synonym)
            add(found,
                (struct setting){
                    synonym, arena_printf(found->arena, "$%.*s", (int)(equals - *entry), *entry),
                    equals + 1});
    }
}

/* By the table, so that the order of the environment decides nothing. */
static int by_row(const void *a, const void *b)
{
    const struct setting *first = a, *second = b;
    bool first_is_row = *first->synonym->names, second_is_row = *second->synonym->names;
    if (first_is_row && second_is_row)
        return COMPARE(first->synonym, second->synonym);
    return first_is_row != second_is_row ? second_is_row - first_is_row
                                         : first->place - second->place;
}

void mca_inherit(struct settings *settings)
{
    struct found found = {.arena = settings->arena};
    if (option_find("host", strlen("host"), settings->place))
        read_files(&found);
    read_variables(&found, "OMPI_MCA_");
    read_variables(&found, "PRTE_MCA_");
    if (found.n_settings)
        qsort(found.settings, found.n_settings, sizeof *found.settings, by_row);
    for (size_t i = 0; i < found.n_settings; i++) {
        const struct setting *setting = &found.settings[i];
        const char *rsh = settings->rsh;
        synonym_inherit(setting->synonym, settings, setting->source, setting->value);
        /* A file holds for every job, and mpirun prefers srun to its remote shell too. */
        if (setting->in_file && settings->rsh != rsh) {
            settings->default_rsh = settings->rsh;
            settings->rsh = rsh;
        }
    }
}
