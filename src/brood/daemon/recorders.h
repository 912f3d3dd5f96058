/* The endpoint PORT_RECORDER. It passes each `brood submit` to a brood-recorder, which it starts on
 * need: one for each umask, since that belongs to a process. */
#pragma once

#include <stdbool.h>

void recorders_open(void);
/* For a daemon that is about to exit. Returns whether there is any, and then calls `done` once all
 * have written what they hold. */
bool recorders_leave(void (*done)(void));
