/* Published names, which all jobs of a DVM share. */
#pragma once

#include "head/jobs.h"

void names_take_publish(struct head *head, struct frame *request);
void names_take_lookup(struct head *head, struct frame *request);
void names_take_unpublish(struct head *head, struct frame *request);

/* Removes what a job that has ended has published, and fails the lookups that it waits in. */
void names_drop_job(const struct job *job);
/* A lookup that one of the job's ranks waits in, or NULL. */
const Lookup *names_awaited_by(const struct job *job);
void names_destroy(struct head *head);
