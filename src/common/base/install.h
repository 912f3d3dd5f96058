/* Where brood's own files are. All is found from the running program, so the tree can be moved. */
#pragma once

#include "base/error.h"

/* The absolute path of PREFIX/bin/brood. */
const char *install_program(void);
/* The path of PREFIX/libexec/brood/NAME, which the caller frees. */
char *install_helper(const char *name);

/* Reads the id of a portable build, and keeps the build from being removed from a cache. */
void install_open(void);
/* After that: the id, or NULL for a build that cannot copy itself. */
const char *install_build_id(void);
