/* `brood events`: each change of a job's state, as a line of JSON on the channel EVENTS. A family
 * keeps its changes for as long as it is remembered. */
#pragma once

#include "head/jobs.h"

/* For a job that has just entered its state. */
void events_record(struct job *job, const char *event);
/* Sends those of a job and its descendants so far. */
void events_replay(struct watcher *watcher, struct job *top);
