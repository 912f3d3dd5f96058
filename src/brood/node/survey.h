/* What a job's environment depends on in this host's file systems. */
#pragma once

#include "base/memory.h"
#include "schema/schema.h"

/* A zeroed struct is ready. */
struct survey {
    struct arena arena;

    const char *tmpdir;          /* in place of the command's $TMPDIR; NULL if that will do */
    const char **mca_parameters; /* those that Open MPI's files set; a growing array */
    bool has_own_components;     /* the user has a folder of components for Open MPI */
    bool has_fabric, may_register_memory; /* see topology/devices.h */
    bool has_ucx_memory_setting;          /* in a ucx.conf */
};

/* It can wait on a file system, and is safe on any thread. */
void survey_take(struct survey *survey, const JobSpec *spec);
/* Whether the user's or the site's file sets this parameter of Open MPI. */
bool survey_has_mca_parameter(const struct survey *survey, const char *name);
/* Whether a variable, or a line of a ucx.conf, bears on UCX's memory hooks. */
bool is_ucx_memory_setting(const char *text);
void survey_clear(struct survey *survey);
