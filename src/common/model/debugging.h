/* Which ranks of a job wait for a debugger, and which are the debugger's own. */
#pragma once

#include "schema/schema.h"

HoldAt debugging_hold_of(const Launch *launch, uint32_t rank);
/* Whether all of its programs are a debugger's daemons. */
bool debugging_is_daemon_job(const JobSpec *spec);
