#include "node/gpu_env.h"

#include <unistd.h>

#include "base/text.h"
#include "formats/gpu_amount.h"
#include "formats/gpu_list.h"
#include "model/variables.h"
#include "node/jobs.h"

/* gpus=N overrides what the daemon has inherited, and not what a later command sets. */
static void show_declared(struct env *env, int32_t declared)
{
    const char *all =
        gpu_list_format(&env->arena, gpu_list_numbered(&env->arena, (size_t)MAX(declared, 0)));
    for (char **entry = environ; *entry; entry++) {
        /* To Level Zero, an empty mask is no mask. */
        if (!variable_lists_gpus(*entry) || (!*all && text_starts_with(*entry, "ZE_")))
            continue;
        if (text_equal(env->entries[env_find(env, *entry)], *entry))
            env_set(env, arena_strndup(&env->arena, *entry, strcspn(*entry, "=")), "%s", all);
    }
    env_preset(env, CUDA_DEVICES, all);
}

void gpu_env_inherit(struct env *env, const struct local_job *job)
{
    for (char **entry = environ; *entry; entry++)
        if (variable_lists_gpus(*entry) && env_find(env, *entry) < 0)
            env_add(env, *entry);
    if (job->declared_gpus)
        show_declared(env, job->declared_gpus);
}

/* The user's order of devices stands. A hierarchy would make their numbers mean something else. */
static bool is_due(const struct env *env, const char *change)
{
    return !variable_value(change) || env_find(env, change) < 0 ||
           text_starts_with(change, ZE_HIERARCHY "=");
}

static void hide_all(struct env *env)
{
    static const char *const names[] = {CUDA_DEVICES, ROCR_DEVICES, "BROOD_GPUS"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        env_set(env, names[i], "%s", "");
}

void gpu_env_add(struct env *env, const struct local_job *job)
{
    const Gpus *gpus = job->local.gpus;
    if (job->launch->spec->mapping->gpu_shares == NO_GPUS)
        hide_all(env);
    if (!gpus)
        return;
    for (size_t i = 0; i < gpus->n_changes; i++)
        if (is_due(env, gpus->changes[i]))
            env_apply(env, gpus->changes[i]);
    /* What each rank has for itself must not be among the entries that they share. */
    for (size_t i = 0; i < gpus->n_variables; i++)
        env_apply(env, gpus->variables[i]);
    env_apply(env, "BROOD_GPUS");
    env_apply(env, "BROOD_NICS");
}

void gpu_env_add_rank(struct env *env, const struct rank *rank)
{
    struct rank_gpus held = local_ranks_gpus(&rank->job->local, rank_local(rank));
    if (!held.count)
        return;
    const char *names = rank_gpus_names(&env->arena, held);
    const char *cards = rank_gpus_cards(&env->arena, held);
    for (size_t i = 0; i < held.gpus->n_variables; i++)
        env_set(env, held.gpus->variables[i], "%s", names);
    env_set(env, "BROOD_GPUS", "%s", names);
    if (*cards)
        env_set(env, "BROOD_NICS", "%s", cards);
}
