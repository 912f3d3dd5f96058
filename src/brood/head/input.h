/* Standard input. The head passes each Input to the daemons whose ranks get it, and replies once
 * all of them have: with an error only if none has a rank that still reads. */
#pragma once

#include "head/jobs.h"

void input_take(struct head *head, struct frame *request);
void input_destroy(struct head *head);
