/* The hosts' GPUs, and how much of each the jobs hold. */
#pragma once

#include "head/hosts.h"
#include "model/gpu_pool.h"

void gpus_destroy(struct head *head);

/* Gives a spawn its family's amount of GPUs, unless it has its own. */
void gpus_inherit_amount(struct head *head, const Submit *submit);
/* Its `held` follows what jobs take and give back, until the hosts change. */
struct gpu_pool gpus_of_host(struct head *head, const struct host *host);

/* These two are for what the job's layout has on its host number `index`. */
void gpus_take(const struct job *job, size_t index);
void gpus_give_back(const struct job *job, size_t index);

/* For a job that is being launched without a count: names the first host whose slots leave GPUs
 * unused. */
void gpus_tell_of_unused(struct job *job);
