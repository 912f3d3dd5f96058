/* Jobs whose ranks wait for a debugger.
 *
 * A rank that libpmix or its program holds raises PMIX_READY_FOR_DEBUG, which becomes a RankHeld
 * for the node. Each node sends one HostHeld to the debugger's helper, and when all have, that
 * raises the same event for the debugger. PMIX_DEBUGGER_RELEASE travels as any other event. */
#pragma once

#include "brood-pmix/values.h"

/* Sets *hold if one of the attributes asks for one. False if brood cannot do what it asks. */
bool holds_read(struct arena *arena, const pmix_info_t *infos, size_t count, Hold **hold,
                struct error *error);
/* Has this process told when the ranks wait. `hold` may be NULL. */
void holds_set_debugger(struct arena *arena, Hold *hold, const pmix_proc_t *debugger);
/* The job's key by which a rank learns of it. False if there is none. */
bool holds_describe(const Hold *hold, pmix_info_t *info);

void holds_take_ready(const pmix_proc_t *rank);
void holds_take_host(const HostHeld *held);
void holds_forget(uint32_t job);
