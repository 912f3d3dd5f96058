/* Lets the ranks of a large job use the stores of brood-pmix/stores.h. */
#pragma once

#include "node/variables.h"

/* On a thread, before the job's first rank starts. */
void pmix_store_make_files(const Launch *launch, const struct self *identity);
/* Names the stores that a rank may choose from. */
void pmix_store_preset(struct env *env, const struct local_job *job);
