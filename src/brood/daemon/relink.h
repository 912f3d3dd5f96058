/* What `brood daemon` does on a host whose daemon runs already, but has lost its parent: it joins
 * its stdin and stdout, which lead to the head, to that daemon's control socket (tree/rejoin.c). */
#pragma once

#include "schema/schema.h"

_Noreturn void relink_daemon(const Welcome *welcome);
