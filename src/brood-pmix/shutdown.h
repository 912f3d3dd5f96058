/* The end of the helper, which gives what is under way a moment to finish. */
#pragma once

/* Exits once each hold has been released, or after a short deadline. */
void shutdown_begin(void);
void shutdown_hold(void);
void shutdown_release(void);
