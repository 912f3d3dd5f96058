/* Output for tools. A pull is one of the head's watchers for each job that it names, and so is a
 * tool's spawn. The head decides what a watcher gets, descendants included. The helper sends a
 * Watch, gets Output, sends Consumed as it passes that on to the tool, and ends with Unwatch. */
#pragma once

#include "brood-pmix/tags.h"
#include "brood-pmix/tools.h"

void pulls_begin(struct peer_request *request, const struct pull_request *wanted);
void pulls_end(struct peer_request *request, size_t number);
void pulls_end_all(const struct tool *tool);

/* The watcher for a job that the tool is about to spawn. */
uint32_t pulls_own(struct tool *tool, struct tags tags);
/* False once the tool has left. */
bool pulls_has(uint32_t watcher);
/* The job has started, or with 0 has not. The tool's queue waits for pulls_announced(). */
void pulls_started(uint32_t watcher, uint32_t job);
/* The tool has been told the outcome. */
void pulls_announced(uint32_t watcher);

void pulls_take_output(const Output *output, struct blob *bytes);
void pulls_take_gap(const Gap *gap);
void pulls_take_ended(const Ended *ended);
