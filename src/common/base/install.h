/* Where brood's own files are. All is found from the running program, so the tree can be moved. */
#pragma once

#include "base/error.h"

/* The absolute path of PREFIX/bin/brood. */
const char *install_program(void);
/* The path of PREFIX/libexec/brood/NAME, which the caller frees. */
char *install_helper(const char *name);
