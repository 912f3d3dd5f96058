/* A command that a PMIx debugger has started as its launcher. The debugger gives its own address in
 * $PMIX_LAUNCHER_RNDZ_URI, and the name that it expects in $PMIX_NAMESPACE and $PMIX_RANK. */
#pragma once

#include "base/error.h"
#include "schema/schema.h"

bool debugger_has_started_us(void);
/* Waits until it lets the launch go on, and notes in the job where it wants the ranks held. */
bool debugger_await(struct arena *arena, JobSpec *job, struct error *error);
