/* Replies to `ps` and `hosts`, and to the queries of PMIx helpers. */
#pragma once

#include "head/records.h"

void listing_take_jobs(struct head *head, struct frame *request);
void listing_take_hosts(struct head *head, struct frame *request);
void listing_take_describe(struct head *head, struct frame *request);
