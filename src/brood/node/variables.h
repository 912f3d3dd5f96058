/* The variables of a rank, while they are put together. */
#pragma once

#include "node/records.h"
#include "node/survey.h"

/* A zeroed struct is ready. The ranks of one app share all but the last entries. */
struct env {
    struct arena arena;
    struct survey *survey;
    const App *app;
    char **entries; /* a growing array; env_prepare() leaves a NULL at its end */
    size_t shared;
    /* A bit for the hash of each name that was added. Most names that are looked for are absent. */
    unsigned char name_bits[512];
    uint32_t first_node_rank;
    const char *folder;
    const char *search;
};

/* Borrows NAME=VALUE, whose name the caller knows to be new. */
void env_add(struct env *env, char *entry);
void env_clear(struct env *env);
/* Its index, or -1. `name` may be a whole NAME=VALUE. */
ptrdiff_t env_find(const struct env *env, const char *name);
/* NULL if it is not set. */
const char *env_get(const struct env *env, const char *name);
/* Whether the user or the site has set this variable's parameter of Open MPI, there or in a file.
 */
bool env_has_mca_parameter(const struct env *env, const char *name);
void env_set(struct env *env, const char *name, const char *format, ...) PRINTF(3, 4);
/* `names` ends with NULL. */
void env_set_each(struct env *env, uint32_t value, const char *const *names);
#define SET_EACH(env, value, ...) env_set_each(env, value, (const char *const[]){__VA_ARGS__, NULL})
/* Sets it unless the user has. */
void env_preset(struct env *env, const char *name, const char *value);
/* NAME=VALUE sets and NAME unsets. It borrows the text. */
void env_apply(struct env *env, char *change);
