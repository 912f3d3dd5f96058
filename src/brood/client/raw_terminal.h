/* The user's terminal under --pty. While the rank has its own, every key goes to it as it is, and
 * each change of size as a Resize. None of these does anything unless stdin is a terminal. */
#pragma once

#include <stdbool.h>

#include "schema/schema.h"

/* Fills in the size. */
void raw_terminal_describe(Context *context);
/* The modes are restored when the process exits, at the latest. */
void raw_terminal_begin(uint32_t job);
void raw_terminal_end(void);
/* For a command that may have come to the foreground, of which nothing tells it. */
void raw_terminal_claim(void);
/* For SIGTSTP, SIGCONT and SIGWINCH; it ignores others. */
void raw_terminal_take_signal(int signal);
