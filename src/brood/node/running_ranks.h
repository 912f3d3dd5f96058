/* Requests about single ranks that run: ListRanks and SignalRank. */
#pragma once

#include "node/records.h"

/* Those of these jobs, with only their job, number and pid. */
RankList *running_ranks_of(struct arena *arena, const struct node *node, const uint32_t *jobs,
                           size_t job_count);
void running_ranks_take_list(struct node *node, struct frame *request);
void running_ranks_take_signal(struct node *node, const struct frame *request);
