/* Owns the jobs of `brood submit` and writes their output to files, on the host where they were
 * submitted. It is the endpoint PORT_RECORDER. */
#pragma once

void recorders_init(void);
/* Writes what is held back, for a daemon that is about to exit. */
void recorders_finish(void);
