/* Brings a DVM to rest before its daemons leave: no job runs, and watchers have had their output.
 */
#pragma once

#include "link/frame.h"

void stopping_take_stop(struct frame *request);
/* Call it when a watcher has caught up or gone. */
void stopping_check(void);
