/* Deaths that a family survives, with Context.survives_deaths. Each is reported to the user, and
 * sent as Died to every node and PMIx helper of the family. Nothing is ended. */
#pragma once

#include "head/jobs.h"

/* These return false, and do nothing, if the job does not go on after that. */
bool deaths_take_failure(struct job *job, const RankFailed *failure, uint32_t daemon);
bool deaths_take_lost(struct job *job, const Lost *lost);
