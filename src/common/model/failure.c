#include "model/failure.h"

#include <stdlib.h>

#include "base/error.h"
#include "model/signals.h"

uint32_t failure_status(const RankFailed *failure)
{
    uint32_t code = (uint32_t)failure->code;
    if (failure->cause == CAUSE__SIGNALLED)
        return STATUS_SIGNAL_BASE + code;
    /* Only the low byte can be returned, and an abort with 256 must not look like success. */
    return code & 0xff ? code & 0xff : STATUS_FAILURE;
}

bool failure_is_inside_mpi(const RankFailed *failure)
{
    return failure->cause == CAUSE__ABORTED || failure->stage == STAGE__IN_PMI ||
           failure->stage == STAGE__IN_PMIX;
}

bool failure_is_death(const RankFailed *failure)
{
    return failure->cause == CAUSE__SIGNALLED ||
           (failure->cause == CAUSE__EXITED && failure_is_inside_mpi(failure));
}

char *failure_describe(const RankFailed *failure)
{
    const char *detail = failure->text ? failure->text : "", *colon = *detail ? ": " : "";
    switch (failure->cause) {
    case CAUSE__SIGNALLED: {
        char *signal = signal_describe(failure->code);
        char *text = xprintf("was killed by %s", signal);
        free(signal);
        return text;
    }
    case CAUSE__ABORTED:
        return xprintf("called MPI_Abort with code %d%s%s", failure->code, colon, detail);
    case CAUSE__NOT_STARTED:
        return xprintf("could not start: %s", failure->text);
    case CAUSE__RUNTIME:
        return xprintf("cannot go on: %s", failure->text);
    default:
        if (failure->code)
            return xprintf("exited with status %d%s%s", failure->code, colon, detail);
        return xstrdup(failure->stage == STAGE__BEFORE_INIT
                           ? "exited without calling MPI_Init, in which others wait for it"
                           : "exited without calling MPI_Finalize");
    }
}
