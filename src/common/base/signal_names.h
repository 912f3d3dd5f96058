/* The names of signals. glibc has sigabbrev_np() only from 2.32. */
#pragma once

/* As "TERM", or NULL for a signal that has none. */
const char *signal_name(int signal);
