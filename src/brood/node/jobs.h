/* The node's table of jobs, and what all its modules do with one. */
#pragma once

#include "node/records.h"

struct local_job *local_job_find(const struct node *node, uint32_t id);
/* Accepts NULL for the job. */
struct rank *local_job_rank(struct local_job *job, uint32_t number);
/* The rank whose process group `pid` is in, or NULL. */
const struct rank *local_job_rank_of_group(const struct local_job *job, pid_t pid);
/* Whether all have been started and have exited. */
bool local_job_ranks_are_done(const struct local_job *job);
/* Finishes the job soon if nothing of it is left. */
void local_job_check_end(struct local_job *job);
uint32_t rank_local(const struct rank *rank);
void rank_take_slot(struct rank *rank);
void rank_free_slot(const struct rank *rank);
void tell_head(const struct node *node, const void *body);
