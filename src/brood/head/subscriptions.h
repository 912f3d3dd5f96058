/* Watchers that come and go: Watch, Unwatch, and the loss of their endpoint or host. */
#pragma once

#include "head/records.h"

void subscriptions_take_watch(struct head *head, struct frame *request);
void subscriptions_take_unwatch(struct head *head, struct frame *request);
void subscriptions_take_gone(struct head *head, struct frame *frame);
/* Closes the watchers on all daemons that are lost. */
void subscriptions_drop_lost(struct head *head);
