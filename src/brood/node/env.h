/* The environment, folder and search path that a rank starts with. */
#pragma once

#include "node/variables.h"

/* After survey_take(). */
void env_prepare(struct env *env, const struct rank *rank, int pmi_fd);
void env_destroy(struct env *env);
