/* Answers `ps` and `hosts`, and the queries of PMIx tools. */
#pragma once

#include "link/frame.h"

void listing_take_jobs(struct frame *request);
void listing_take_hosts(struct frame *request);
