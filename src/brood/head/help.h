/* A library's messages for the user, which each rank may send: the first of a kind in a family is
 * shown, and the others are counted. */
#pragma once

#include "head/jobs.h"

void help_take(struct head *head, struct frame *frame);
/* For a family whose last job has ended: says how many were left out. */
void help_sum_up(struct family *family);
