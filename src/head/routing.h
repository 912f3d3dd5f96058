/* Passes output to watchers, and credit back to where it came from. All output comes through the
 * head, which gives it one order, and a late watcher an exact seam between past and present.
 *
 * A daemon reads a job's pipes while it has credit. It gets back what it has used unless the owner
 * is behind; so a slow owner stops its family's writers. Any other watcher that falls too far
 * behind gets a Gap. */
#pragma once

#include "head/watchers.h"

/* For a job that is being launched. */
uint64_t routing_first_credit(struct job *job);
/* For a job that has ended. */
void routing_end_credit(struct job *job);
void routing_take_output(const struct frame *frame);
void routing_take_consumed(const struct frame *frame);
bool routing_owner_is_behind(const struct family *family);
/* Gives back what the family is owed, unless its owner is behind. */
void routing_resume(struct family *family);
/* From now on no owner is waited for. */
void routing_stop_waiting(void);

/* Sends the history of a job and its descendants. */
void routing_replay(struct watcher *watcher, struct job *top);
/* Tells the watcher what it has missed, if anything. */
void routing_report_gap(struct watcher *watcher);

/* Adds whole lines to a rank's stderr. */
void routing_write_for_rank(struct job *job, uint32_t rank, uint32_t daemon, const char *lines);
/* A message for the job's watchers, in order with its output. */
void job_notice(struct job *job, const char *format, ...) PRINTF(2, 3);
