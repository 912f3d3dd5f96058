/* The names of functions as their source has them. */
#pragma once

#include "base/memory.h"

/* For a symbol of C, C++ or gfortran. The arguments of templates and functions are left out. */
const char *demangle(struct arena *arena, const char *symbol);
