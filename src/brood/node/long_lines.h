/* Bounds the memory that unfinished lines take. Each may grow to MAX_LINE, but once all together
 * are over a budget, only one grows at a time. If its rank stops writing the others resume, since
 * it may be waiting for one of them. */
#pragma once

#include "node/records.h"

/* How much the stream may read now. If that is 0, it is paused until the growing line ends. */
size_t long_lines_allow(struct rank_output *output);
/* Call it whenever the output stream's assembler has changed. */
void long_lines_count(struct rank_output *output);
/* The start of a line that the output stream holds, or NULL. */
struct blob *take_fragment(struct rank_output *output);
