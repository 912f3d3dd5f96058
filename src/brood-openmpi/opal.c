#include "brood-openmpi/opal.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    void *library;
    const struct mca_component **dl_base_selected_component;
    char **component_path, **system_default_path, **user_default_path;
    int (*var_find)(const char *project, const char *framework, const char *component,
                    const char *name);
    int (*var_get_value)(int index, const void *storage, int *source, const char **file);
    int (*var_register)(const char *project, const char *framework, const char *component,
                        const char *name, const char *description, int type, void *enumerator,
                        int bind, int flags, int level, int scope, void *storage);
    int (*component_repository_add)(const char *path);
    int (*component_repository_init)(void);
    void (*component_repository_finalize)(void);
    int (*progress_thread_pause)(const char *name);
} opal;

#define FIND(prefix, name) (opal.name = dlsym(opal.library, prefix #name))

/* Python and R may keep Open MPI's symbols out of the global scope, so each is looked up. */
bool opal_attach(const void *address)
{
    Dl_info found;
    return dladdr(address, &found) &&
           (opal.library = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) &&
           FIND("opal_", dl_base_selected_component) && *opal.dl_base_selected_component &&
           opal_version().major >= 3 && opal_version().major <= 6 &&
           FIND("mca_base_", component_path) && FIND("mca_base_", system_default_path) &&
           FIND("mca_base_", user_default_path) && FIND("mca_base_", var_find) &&
           FIND("mca_base_", var_get_value) && FIND("mca_base_", var_register) &&
           FIND("mca_base_", component_repository_add) &&
           FIND("mca_base_", component_repository_init) &&
           FIND("mca_base_", component_repository_finalize) && FIND("opal_", progress_thread_pause);
}

struct mca_version opal_version(void)
{
    return (*opal.dl_base_selected_component)->project_version;
}

struct mca_framework *opal_framework(const char *symbol)
{
    void *libmpi = dlopen("libmpi.so.40", RTLD_LAZY | RTLD_NOLOAD);
    return dlsym(libmpi ? libmpi : opal.library, symbol);
}

const char *opal_base_parameter(const char *name)
{
    char **storage = NULL;
    int index = opal.var_find("opal", "mca", "base", name);
    bool found = index >= 0 && opal.var_get_value(index, &storage, NULL, NULL) == OPAL_SUCCESS;
    return found && storage ? *storage : NULL;
}

const char *opal_component_folder(void)
{
    return *opal.system_default_path;
}

void opal_stop_progress_thread(void)
{
    opal.progress_thread_pause(NULL);
}

static int count_component(struct dl_phdr_info *object, size_t size, void *count)
{
    const char *slash = strrchr(object->dlpi_name, '/');
    *(int *)count += slash && strncmp(slash, "/mca_", strlen("/mca_")) == 0;
    return 0;
}

static bool is_only_component_loaded(void)
{
    int count = 0;
    dl_iterate_phdr(count_component, &count);
    return count == 1;
}

static void search_instead(const char *path)
{
    /* Emptying the repository unloads components. Others are loaded this early only through
     * MPI_T_init_thread(), or a `hook` component of the site's. */
    if (is_only_component_loaded()) {
        opal.component_repository_finalize();
        opal.component_repository_init();
    } else {
        opal.component_repository_add(path);
    }
}

void opal_reread_component_path(void)
{
    const char *user = *opal.user_default_path;
    char *usual;
    if (asprintf(&usual, "%s%s%s", opal_component_folder(), user ? ":" : "", user ? user : "") < 0)
        return;
    /* Registering a parameter again copies its default, and applies the settings to the copy. */
    free(*opal.component_path);
    *opal.component_path = usual;
    opal.var_register("opal", "mca", "base", "component_path", NULL, MCA_TYPE_STRING, NULL, 0, 0,
                      MCA_INFO_LEVEL_9, MCA_SCOPE_READONLY, opal.component_path);
    if (*opal.component_path && strcmp(*opal.component_path, usual) == 0)
        opal.component_repository_add(user);
    else
        search_instead(*opal.component_path);
    free(usual);
}
