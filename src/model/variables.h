/* Which variables of the launching command's environment must not travel. Each function takes
 * NAME=VALUE. */
#pragma once

#include <stdbool.h>

/* It belongs to one host: its name, login or display, or what a scheduler sets for it. A rank on
 * another host gets that host's own. */
bool variable_is_per_host(const char *entry);
/* An enclosing launcher set it to describe its own job. No rank gets it. */
bool variable_is_from_launcher(const char *entry);
