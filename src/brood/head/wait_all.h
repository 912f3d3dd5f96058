/* `wait --all`. Its reply comes when every job is complete, those submitted meanwhile too. One that
 * runs in a job does not wait for the families in which such commands run.
 *
 * With --new it leaves out the failures that an earlier --new has reported. A plain one does not
 * count for that, so a look from another terminal hides nothing from a script. */
#pragma once

#include "head/jobs.h"

void wait_all_take(struct head *head, struct frame *request);
/* After jobs have become complete. */
void wait_all_check(struct head *head);
/* Forgets the requests of senders that are gone: this one, and any on a host that is lost. */
void wait_all_drop(struct head *head, struct address gone);
void wait_all_destroy(struct head *head);
