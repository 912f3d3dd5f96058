/* What the PMI server tells the node about a rank, and asks it. */
#pragma once

#include "schema/schema.h"

/* `local` counts the job's ranks on this daemon from 0. */
struct pmi_events {
    void (*reached)(void *context, uint32_t local, Stage stage);
    void (*aborted)(void *context, uint32_t local, int code);
    /* Something that the user should hear. */
    void (*notice)(void *context, uint32_t local, const char *text);
    /* The folder that the rank is in, where its children start. */
    const char *(*folder)(void *context, uint32_t local, struct arena *arena);
};
