#include "client/debugger.h"

#include <stdlib.h>

#include "base/text.h"
#include "client/session.h"

#define URI_VARIABLE "PMIX_LAUNCHER_RNDZ_URI"

bool debugger_has_started_us(void)
{
    return text_given(getenv(URI_VARIABLE));
}

bool debugger_await(struct arena *arena, JobSpec *job, struct error *error)
{
    CallDebugger *call =
        PB(call_debugger, .uri = getenv(URI_VARIABLE), .nspace = getenv("PMIX_NAMESPACE"));
    const char *rank = getenv("PMIX_RANK");
    if (!text_given(call->nspace) || !rank || !text_to_number(rank, INT32_MAX, &call->rank))
        return FAIL(error, STATUS_USAGE,
                    "$" URI_VARIABLE " is set, but no debugger has set $PMIX_NAMESPACE and "
                    "$PMIX_RANK");
    const Envelope *reply = session_call(LOCAL(PORT_PMIX), call, error);
    if (reply && reply->reply->hold)
        job->hold = PB_COPY(arena, reply->reply->hold);
    return reply;
}
