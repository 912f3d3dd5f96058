/* The environment that a job is launched with, and the options that change it. */
#pragma once

#include "cli/option.h"

/* These add to the struct variables that the option's row names. */
/* NAME=VALUE; NAME, to pass on the caller's; or PREFIX*, to pass on all that begin so. */
setter export_variable;
/* NAME and VALUE as two words, or else as above. */
setter assign_variable;
setter unset_variable;

/* Sets PREFIX and NAME, joined, for the whole family. */
bool environment_assign(struct settings *settings, const char *prefix, const char *name,
                        const char *value, struct error *error);
/* Sets the context's overrides and the variables of each group's app. */
void environment_finish(struct settings *settings);
