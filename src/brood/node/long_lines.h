/* Bounds the memory that unfinished lines take. Each may grow to MAX_LINE, but once all together
 * are over a budget, they grow one at a time. A rank that falls silent loses its turn, since it may
 * be waiting for one that is held up here. */
#pragma once

#include "node/records.h"

/* How much the output stream may read now. If that is 0, it is paused until its turn may have come.
 */
size_t long_lines_allow(struct rank_output *output);
/* Call it whenever the output stream's assembler has changed. */
void long_lines_count(struct rank_output *output);
/* The start of a line that the output stream holds, or NULL. */
struct blob *take_fragment(struct rank_output *output);
