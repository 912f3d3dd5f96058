/* Sends a rank's output, and brood's messages about it, to the head against the job's credit. */
#pragma once

#include "node/records.h"

void use_credit(struct local_job *job, uint64_t cost);
/* These two take the bytes, which may be NULL. */
void send_output(struct rank *rank, Channel channel, struct blob *bytes, bool last);
void send_bytes(struct rank_output *output, struct blob *bytes);
void rank_notice(struct rank *rank, const char *text);
void local_job_notice(struct local_job *job, const char *format, ...) PRINTF(2, 3);
void rank_output_pause(struct rank_output *output, bool paused);
