/* For a rank that has dumped core: has brood-stacks read the core, and sends the head a Stacks
 * without a tag. The job does not finish here before that. */
#pragma once

#include "node/records.h"

/* It does so for the job's first such rank on this host. */
void core_stack_report(struct rank *rank);
