/* The environment that a job is launched with, and the options that change it. */
#pragma once

#include "cli/option.h"

/* NAME=VALUE; NAME, to pass on the caller's; or PREFIX*, to pass on all that begin so. */
setter export_to_group;
setter export_to_job;
/* NAME and VALUE as two words. */
setter assign_in_group;
setter assign_in_job;
setter unset_in_job;

/* Sets PREFIX and NAME, joined, for the whole family. */
bool environment_assign(struct settings *settings, const char *prefix, const char *name,
                        const char *value, struct error *error);
/* Settles the context's variables and those of each group, once all options are read. */
void environment_finish(struct settings *settings);
