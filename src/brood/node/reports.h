/* Reports to the head what has become of a rank: only a job's first case of each kind. What a
 * failure means is for the head to decide. */
#pragma once

#include "node/records.h"

void rank_report(struct rank *rank, Cause cause, int code, const char *text);
void rank_reached(struct rank *rank, Stage stage);
void rank_aborted(struct rank *rank, int code, const char *text);
