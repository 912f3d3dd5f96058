/* The names of functions as their source has them. */
#pragma once

#include "base/memory.h"

/* For a symbol of C, C++ or gfortran. The arguments of templates and functions are left out. */
const char *demangle(struct arena *arena, const char *symbol);
/* A C++ name with templates can fill a screen. This cuts it down to its scopes and its own name. */
const char *demangle_shorten(struct arena *arena, const char *name);
