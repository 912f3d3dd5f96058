/* A spawn with the `soft` key gets the most ranks that it allows and that fit into free slots, or
 * else the fewest that it allows. Earlier programs come first. */
#pragma once

#include "head/jobs.h"

/* Before the job is placed: lowers the counts of its programs, and notes that for its reply. */
void soft_fit(struct job *job);
