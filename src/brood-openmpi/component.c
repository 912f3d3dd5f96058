/* mca_if_brood.so: keeps Open MPI from opening components that would find no hardware.
 *
 * A variable such as OMPI_MCA_btl would replace the same line in the files of the user and the
 * site, and a daemon cannot know which Open MPI, and so which files, a rank will end up with. So
 * the daemon only adds this folder to the component path (node/quick_start.c), and the choice is
 * made here, in the rank. `if` is the first framework that Open MPI opens. This component
 *
 *  1. takes the daemon's variable away again, so that any other setting of the path stands;
 *  2. hooks the registration of the frameworks that hold transports, which comes after Open MPI has
 *     read their selection and before it loads their components;
 *  3. mends a race that the quick start brings out (finalize.h);
 *  4. declines to take part in `if`.
 *
 * Each hook adds to the selection what exclusions.c names. */
#include <stdlib.h>
#include <string.h>

#include "brood-openmpi/exclusions.h"
#include "brood-openmpi/finalize.h"
#include "brood-openmpi/libfabric.h"
#include "brood-openmpi/opal.h"
#include "brood-openmpi/settings.h"
#include "model/quick_start.h"
#include "topology/devices.h"

struct hook {
    const char *symbol;
    struct mca_framework *framework;
    mca_register_function *original;
};

static struct facts facts;

static int register_framework(const struct hook *hook, int flags)
{
    struct mca_framework *framework = hook->framework;
    /* A program that registers all, through MPI_T, can still change any parameter. */
    char *selection = flags & MCA_REGISTER_ALL
                          ? NULL
                          : exclusions_add(&facts, framework->name, framework->selection);
    if (selection) {
        free(framework->selection);
        framework->selection = selection;
    }
    return hook->original ? hook->original(flags) : OPAL_SUCCESS;
}

/* Open MPI does not tell a framework's function which framework it is called for. */
#define DEFINE_HOOK(project, name)                                                                 \
    static struct hook name##_hook = {#project "_" #name "_base_framework"};                       \
    static int register_##name(int flags)                                                          \
    {                                                                                              \
        return register_framework(&name##_hook, flags);                                            \
    }

DEFINE_HOOK(opal, btl)
DEFINE_HOOK(ompi, mtl)
DEFINE_HOOK(ompi, osc)
DEFINE_HOOK(ompi, pml)

static void install(struct hook *hook, mca_register_function *function)
{
    struct mca_framework *framework = opal_framework(hook->symbol);
    if (!framework || framework->register_parameters == function)
        return;
    hook->framework = framework;
    hook->original = framework->register_parameters;
    framework->register_parameters = function;
}

static void restore_component_path(void)
{
    const char *path = getenv(COMPONENT_PATH_VARIABLE);
    if (!path || strncmp(path, COMPONENT_PATH_START, strlen(COMPONENT_PATH_START)) != 0)
        return;
    unsetenv(COMPONENT_PATH_VARIABLE);
    opal_reread_component_path();
}

static unsigned configured_transports(void)
{
    /* The files of -am and --tune are found along a path of their own. */
    if (opal_base_parameter("param_file_prefix") || opal_base_parameter("envar_file_prefix"))
        return ~0U;
    return settings_in_environment() | settings_in_files(opal_base_parameter("param_files")) |
           settings_in_files(opal_base_parameter("override_param_file"));
}

static int start(void)
{
    if (!opal_attach(__builtin_return_address(0)))
        return OPAL_ERR_NOT_AVAILABLE;
    restore_component_path();
    finalize_stop_thread_first();
    if (!exclusions_know(opal_version()) || quick_start_is_off(getenv(QUICK_START_SWITCH)) ||
        devices_include_fabric())
        return OPAL_ERR_NOT_AVAILABLE;
    facts = (struct facts){.version = opal_version(),
                           .wanted = configured_transports() |
                                     (devices_may_register_memory() ? TRANSPORT_UCX : 0),
                           .libfabric_is_of_no_use = libfabric_is_of_no_use};
    install(&btl_hook, register_btl);
    install(&mtl_hook, register_mtl);
    install(&osc_hook, register_osc);
    install(&pml_hook, register_pml);
    return OPAL_ERR_NOT_AVAILABLE;
}

__attribute__((visibility("default"))) struct mca_component mca_if_brood_component = {
    .mca_version = {2, 1, 0},
    .project = "opal",
    .framework = "if",
    .framework_version = {2, 0, 0},
    .name = "brood",
    .register_parameters = start,
};
