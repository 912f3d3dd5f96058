/* Takes a job from its launch to its conclusion, as the daemons report. */
#pragma once

#include "head/jobs.h"

/* For a job that has just been placed. */
void job_launch(struct job *job);
/* Answers its Submit, unless that is done. */
void job_answer(struct job *job);

void job_launched_on(struct job *job, struct share *share);
void job_finished_on(struct job *job, struct share *share);
/* For a job that has no share left, or never had one. */
void job_end(struct job *job);
/* For a family that waits for its owner, when that has gone. */
void family_stop_awaiting_owner(struct family *family);

/* Serves a Describe. */
void life_take_describe(const struct frame *request);
/* Has the PMIx helper on that daemon told when the job ends. */
void job_note_pmix(struct job *job, uint32_t daemon);

/* `callback` is called whenever a family has been concluded. */
void life_on_conclusion(void (*callback)(void));
