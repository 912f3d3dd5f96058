/* The endpoint PORT_RECORDER. It passes each `brood submit` to a brood-recorder, which it starts on
 * need: one for each umask, since that belongs to a process. */
#pragma once

void recorders_open(void);
/* For a daemon that is about to exit. Calls `done` once all recorders have written their files. */
void recorders_leave(void (*done)(void));
