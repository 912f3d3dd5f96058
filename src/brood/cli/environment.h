/* The environment that a job is launched with, and the options that change it. */
#pragma once

#include "cli/option.h"

/* These add to the struct variables that the option's row names. */
/* NAME=VALUE; NAME, to pass on the caller's; or PREFIX*, to pass on all that begin so. */
setter export_variable;
/* NAME and VALUE as two words, or else as above. */
setter assign_variable;
setter unset_variable;
/* NAMES, with commas. */
setter unset_variables;
/* NAME or NAME[SEPARATOR], and VALUE, which is joined to what the variable holds. */
setter prepend_variable;
setter append_variable;

/* mpirun's --prefix: the ranks find that installation's programs and libraries first. */
setter set_prefix;
/* These set a parameter under the names that it has in Open MPI 4 and 5. */
setter set_stream_buffering;
setter set_no_help_aggregation;

/* What the ranks will find in a variable, or NULL. Where the groups differ, it is the first's, with
 * a note. */
const char *environment_value(struct settings *settings, const char *name);

/* Sets PREFIX and NAME, joined, for the whole family. */
bool environment_assign(struct settings *settings, const char *prefix, const char *name,
                        const char *value, struct error *error);
/* Sets the context's overrides and the variables of each group's app. */
void environment_finish(struct settings *settings);
