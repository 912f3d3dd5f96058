/* Sends signals to jobs, and KILL after one that asks a job to end. */
#pragma once

#include "head/jobs.h"

enum {
    HASTY_GRACE_MS = 1000
};

/* For a job that has not ended. A queued one ends at once if the signal asks for that. */
void job_signal(struct job *job, int signal);
/* The same for a job and its descendants. */
void family_signal(struct job *top, int signal);
/* Records the status, and sends TERM after the delay. */
void job_put_down(struct job *job, uint32_t status, uint32_t delay_ms);
/* For a job and its descendants, when nobody is there to wait for a long goodbye. */
void family_end_hastily(struct job *top);
