#include "node/env.h"

#include <unistd.h>

#include "model/layout.h"
#include "model/namespace.h"
#include "model/runs.h"
#include "model/variables.h"
#include "node/daemon_env.h"
#include "node/gpu_env.h"
#include "node/jobs.h"
#include "node/mpi_env.h"
#include "node/torch.h"

/* -envnone and -envlist come as changes that name all of the command's variables and unset some. */
static bool restricts(char *const *changes, size_t count, const Context *context)
{
    bool unsets = false;
    for (size_t i = 0; i < context->n_env; i++) {
        const char *change = variables_find(changes, count, context->env[i]);
        if (!change)
            return false;
        unsets |= !variable_value(change);
    }
    return unsets;
}

static void take_from_command(struct env *env, const Context *context, bool at_origin)
{
    for (size_t i = 0; i < context->n_env; i++) {
        char *entry = context->env[i];
        if (!variable_is_from_launcher(entry) && (at_origin || !variable_is_per_host(entry)))
            env_add(env, entry);
    }
    if (env->survey->tmpdir)
        env_set(env, "TMPDIR", "%s", env->survey->tmpdir);
}

static void take_from_daemon(struct env *env, const Context *context, bool at_origin)
{
    for (char **entry = environ; !at_origin && *entry; entry++)
        if (variable_is_per_host(*entry))
            env_add(env, *entry);
    bool restricted = restricts(context->overrides, context->n_overrides, context) ||
                      restricts(env->app->env, env->app->n_env, context);
    char **own = daemon_env_own();
    FOR_EACH (entry, own) {
        if (variable_is_per_step(*entry))
            env_apply(env, *entry);
        else if (!restricted && env_find(env, *entry) < 0)
            env_add(env, *entry);
    }
}

static void inherit(struct env *env, const struct local_job *job)
{
    const Context *context = job->context;
    bool at_origin = job->launch->origin == job->node->self.daemon;
    take_from_command(env, context, at_origin);
    take_from_daemon(env, context, at_origin);
    gpu_env_inherit(env, job);
    torch_env_inherit(env, job);
    mpi_env_keep_lines(env, job);
    for (size_t i = 0; i < context->n_overrides; i++)
        env_apply(env, context->overrides[i]);
    for (size_t i = 0; i < env->app->n_env; i++)
        env_apply(env, env->app->env[i]);
}

static void describe_job(struct env *env, const struct local_job *job, uint32_t app, int pmi_fd)
{
    const Launch *launch = job->launch;
    SET_EACH(env, job->id, "BROOD_JOB");
    SET_EACH(env, app, "BROOD_APP");
    SET_EACH(env, launch->layout->size, "BROOD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE");
    SET_EACH(env, job->count, "BROOD_LOCAL_SIZE", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE");
    SET_EACH(env, launch->universe, "OMPI_UNIVERSE_SIZE");
    SET_EACH(env, (uint32_t)launch->spec->n_apps, "OMPI_NUM_APP_CTX");
    SET_EACH(env, (uint32_t)pmi_fd, "PMI_FD");
    if (launch->spec->pmi_spawned)
        SET_EACH(env, 1, "PMI_SPAWNED");
    env_set(env, "BROOD_HOST", "%s", job->node->self.host);
    env_set(env, "PMIX_NAMESPACE", "%s",
            namespace_format(&env->arena, job->node->self.dvm->unique, job->id));
}

static void choose_folders(struct env *env, const JobSpec *spec)
{
    const App *app = env->app;
    env->folder = spec->cwd;
    if (*app->wdir)
        env->folder = *app->wdir == '/' ? app->wdir
                                        : arena_printf(&env->arena, "%s/%s", spec->cwd, app->wdir);
    env_set(env, "PWD", "%s", env->folder);
    /* As with mpirun and Hydra, a bare name is also found in the working folder, last of all. */
    const char *path = env_get(env, "PATH");
    env->search = arena_printf(&env->arena, "%s%s%s:.", app->path, *app->path ? ":" : "",
                               path ? path : "/usr/local/bin:/usr/bin:/bin");
}

static void prepare_app(struct env *env, const struct local_job *job, uint32_t app, int pmi_fd)
{
    env_clear(env);
    env->app = job->launch->spec->apps[app];

    int host = layout_find_daemon(job->launch->layout, job->node->self.daemon);
    env->first_node_rank = runs_at(RUNS(job->launch, first_node_rank_runs, 0), (uint32_t)host);

    inherit(env, job);
    choose_folders(env, job->launch->spec);
    describe_job(env, job, app, pmi_fd);
    gpu_env_add(env, job);
    torch_env_add(env, job);
    mpi_env_add(env, job);
    env->shared = arrlenu(env->entries);
}

void env_prepare(struct env *env, const struct rank *rank, int pmi_fd)
{
    const struct local_job *job = rank->job;
    uint32_t app = layout_span_of(job->launch->layout, rank->number)->app;
    if (env->app != job->launch->spec->apps[app])
        prepare_app(env, job, app, pmi_fd);
    arrsetlen(env->entries, env->shared);
    SET_EACH(env, rank->number, "BROOD_RANK", "PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK");
    SET_EACH(env, rank_local(rank), "BROOD_LOCAL_RANK", "MPI_LOCALRANKID",
             "OMPI_COMM_WORLD_LOCAL_RANK");
    SET_EACH(env, env->first_node_rank + rank_local(rank), "OMPI_COMM_WORLD_NODE_RANK");
    SET_EACH(env, rank->slot, "BROOD_SLOT");
    gpu_env_add_rank(env, rank);
    torch_env_add_rank(env, rank);
    arrput(env->entries, NULL);
}

void env_destroy(struct env *env)
{
    env_clear(env);
    survey_release(env->survey);
    free(env);
}
