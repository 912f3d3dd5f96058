/* What the PMI server tells the node about a rank, and asks it. */
#pragma once

#include "schema/schema.h"

struct rank; /* the node's; opaque here */

struct pmi_events {
    void (*reached)(struct rank *rank, Stage stage);
    void (*aborted)(struct rank *rank, int code, const char *text);
    /* A message for the user. */
    void (*notice)(struct rank *rank, const char *text);
    /* The folder that the rank is in, where its children start. */
    const char *(*folder)(struct rank *rank, struct arena *arena);
};
