/* `brood multi-prog`: the program that every rank starts as, and its dry run. */
#pragma once

#include "base/error.h"

/* Replaces this process with its rank's program or, given `ranks`, prints their commands. */
int command_multi_prog(struct arena *arena, const char *path, const char *ranks);
