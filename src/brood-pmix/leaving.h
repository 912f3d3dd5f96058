/* The end of the helper, which gives what is under way a moment to finish. */
#pragma once

/* Exits once each hold has been released, or soon. */
void leaving_begin(void);
void leaving_hold(void);
void leaving_release(void);
