/* The environment, folder and search path that a rank starts with. */
#pragma once

#include "base/memory.h"
#include "node/job.h"
#include "node/survey.h"

/* A zeroed struct is ready. The ranks of one app share all but the last entries. */
struct env {
    struct arena arena;
    struct survey survey;
    const App *app;
    char **entries; /* a growing array; env_prepare() leaves a NULL at its end */
    size_t shared;
    const char *folder;
    const char *search;
};

/* It waits on no file system if survey_take() has been called for `survey`, as it may be on a
 * thread. Otherwise it calls that itself. */
void env_prepare(struct env *env, const struct rank *rank, int pmi_fd);
void env_destroy(struct env *env);

/* NULL if it is not set. */
const char *env_get(const struct env *env, const char *name);
void env_set(struct env *env, const char *name, const char *format, ...) PRINTF(3, 4);
/* Sets it unless the user has. */
void env_preset(struct env *env, const char *name, const char *value);

/* In mpi_env.c: what the MPI libraries need to be told, for all ranks of a job alike. */
void mpi_env_add(struct env *env, const struct local_job *job);
/* Likewise, so that no line waits in a buffer that a crash would lose. The user may unset these. */
void mpi_env_keep_lines(struct env *env, const struct local_job *job);
