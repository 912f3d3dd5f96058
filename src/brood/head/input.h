/* Passes standard input on to the daemons, and their replies back as one. */
#pragma once

#include "head/jobs.h"

void input_take(struct head *head, struct frame *request);
void input_destroy(struct head *head);
