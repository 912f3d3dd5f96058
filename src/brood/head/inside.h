/* Passes the requests of schema/inside.proto on to the nodes, and puts their replies together. */
#pragma once

#include "head/jobs.h"
#include "head/node_replies.h"

void inside_take_list_ranks(struct head *head, struct frame *request);
void inside_take_get_stacks(struct head *head, struct frame *request);
void inside_take_signal_rank(struct head *head, struct frame *request);
/* Shows the first of a job. */
void inside_take_core_stack(struct head *head, struct frame *frame);
void inside_take_resize(struct head *head, struct frame *frame);

/* Collects the stacks of a job and its descendants. */
void inside_get_stacks(struct job *top, node_replies_callback *done);
/* Those, as whole lines. */
char *inside_format_stacks(struct node_replies *replies);
