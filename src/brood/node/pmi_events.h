/* What the PMI server's events mean for a rank. */
#pragma once

#include "pmi/server.h"

extern const struct pmi_events rank_pmi_events;
