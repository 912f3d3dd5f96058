#include "model/debugging.h"

#include "model/layout.h"

HoldAt debugging_hold_of(const Launch *launch, uint32_t rank)
{
    const JobSpec *spec = launch->spec;
    bool held =
        spec->hold && !spec->apps[layout_span_of(launch->layout, rank)->app]->debugger_daemon;
    return held ? spec->hold->at : HOLD_AT__NOWHERE;
}

bool debugging_is_daemon_job(const JobSpec *spec)
{
    for (size_t i = 0; i < spec->n_apps; i++)
        if (!spec->apps[i]->debugger_daemon)
            return false;
    return true;
}
