/* The shared memory that the MPICH family leaves behind when it is killed. */
#pragma once

#include "pmi/state.h"

/* Once the job has its name. */
void segments_expect(struct pmi_job *job);
/* For each value that a rank puts. */
void segments_look_in(struct pmi_job *job, const char *value);
void segments_remove(struct pmi_job *job);
