/* Passes output to watchers, and credit back to the nodes. All output comes through the head, which
 * gives it one order, so a late watcher misses and repeats nothing.
 *
 * A node gets its first credit in the Launch, and reads the job's pipes while it has any. Each
 * Output says how much it has used, and the head returns that in a Credit. Watchers report what
 * they have written with Consumed. While the owner is too far behind no credit is returned, so its
 * ranks block, except in a DVM that is stopping. Any other watcher that is too far behind misses
 * output, and gets a Gap. */
#pragma once

#include "head/jobs.h"

/* For a job that is being launched. */
uint64_t output_first_credit(struct job *job);
/* For a job that has exited. */
void output_end_credit(struct job *job);
void output_take(struct head *head, struct frame *frame);
void output_take_consumed(struct head *head, struct frame *frame);
bool output_owner_is_behind(const struct family *family);
/* Returns the credit that the family has used, unless its owner is behind. */
void output_resume(struct family *family);
/* Sends it if it is on one of these channels. */
void output_send_piece(struct head *head, struct watcher *watcher, uint32_t channels,
                       const struct piece *piece);
/* Sends the history of a job and its descendants. */
void output_replay(struct watcher *watcher, struct job *top);
/* Adds whole lines to a rank's stdout or stderr. */
void output_write_for_rank(struct job *job, uint32_t rank, uint32_t daemon, Channel channel,
                           const char *lines);

/* A message for the job's watchers, in order with its output. */
void job_notice(struct job *job, const char *format, ...) PRINTF(2, 3);
/* Whole lines that belong to the message before. They are not logged. */
void job_notice_details(struct job *job, const char *lines);
/* Records the status unless an earlier failure has, and tells the watchers unless this failure only
 * follows from another. */
void job_fail(struct job *job, uint32_t status, const char *format, ...) PRINTF(3, 4);
