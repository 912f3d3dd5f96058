#include "node/quick_start.h"

#include <string.h>

#include "base/install.h"
#include "model/quick_start.h"

/* --no-fabric: the user's word, in place of any check. It replaces the lines of Open MPI's files.
 */
static void switch_off_fabrics(struct env *env)
{
    env_preset(env, "OMPI_MCA_mtl", "^ofi,psm,psm2");
    env_preset(env, "OMPI_MCA_btl", "^ofi,uct,openib,usnic");
    env_preset(env, "OMPI_MCA_pml", "^ucx");
    env_preset(env, "OMPI_MCA_osc", "^ucx,pt2pt");
    env_preset(env, "UCX_MEM_EVENTS", "no");
}

/* src/brood-openmpi/component.c does the rest. */
static void offer_component(struct env *env)
{
    if (env->survey->has_own_components || env_has_mca_parameter(env, COMPONENT_PATH_VARIABLE) ||
        env_has_mca_parameter(env, "OMPI_MCA_mca_base_component_path") ||
        env_has_mca_parameter(env, "OMPI_MCA_mca_component_path"))
        return;
    char *folder = install_helper("openmpi");
    if (!strchr(folder, ':'))
        env_set(env, COMPONENT_PATH_VARIABLE, COMPONENT_PATH_START "%s", folder);
    free(folder);
}

/* As it is loaded, UCX spends up to 400 ms patching mmap() and its kin, to learn when memory that a
 * device has registered is freed. That is before any code of brood's could run in the rank. */
static void skip_ucx_hooks(struct env *env)
{
    if (env->survey->may_register_memory || env->survey->has_ucx_memory_setting)
        return;
    FOR_EACH (entry, env->entries)
        if (is_ucx_memory_setting(*entry))
            return;
    env_preset(env, UCX_HOOKS_VARIABLE, UCX_HOOKS_OFF);
}

void quick_start_add(struct env *env, const struct local_job *job)
{
    bool is_on = !quick_start_is_off(env_get(env, QUICK_START_SWITCH));
    if (job->context->no_fabric) {
        switch_off_fabrics(env);
        if (is_on)
            offer_component(env);
    } else if (is_on && !env->survey->has_fabric) {
        offer_component(env);
        skip_ucx_hooks(env);
    }
}
