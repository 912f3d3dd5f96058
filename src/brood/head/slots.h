/* Which slots are taken, and by which family. */
#pragma once

#include "head/jobs.h"
#include "model/placement.h"

/* Finds the job a layout, without taking anything. Hosts for which `closed`, an array by daemon
 * number that may be NULL, is true count as full. */
enum place_result slots_place(struct job *job, enum place_mode mode, const bool *closed,
                              struct error *error);
/* Closes the hosts that a job which must wait could use. Returns whether any free slot is left. */
bool slots_close_for(const struct job *job, bool *closed);

/* Takes the slots of the layout that slots_place() found last, and what --usize reserves. */
void slots_take(struct job *job);
void slots_give_back(struct job *job, const struct job_node *node);
void slots_unreserve(struct family *family);
