/* Replies to GetStacks. A thread takes snapshots of the ranks, and brood-stacks unwinds them. */
#pragma once

#include "node/records.h"

void stacks_take_request(struct node *node, struct frame *request);
