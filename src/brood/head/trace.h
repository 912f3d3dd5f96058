/* What the head does, line by line: for the DVM's log, and for commands with --verbose. Such a
 * command sends Trace, and then gets one for each line about hosts or about its own jobs. */
#pragma once

#include "head/records.h"

/* `job` is NULL for a line about hosts. */
void trace(struct head *head, const struct job *job, const char *format, ...) PRINTF(3, 4);
void trace_take(struct head *head, struct frame *request);
void trace_drop_reader(struct head *head, struct address reader);
void trace_destroy(struct head *head);
