/* Decides when the start of a line is shown without its rest. A prompt or progress bar must be, but
 * the end of a full buffer must not, or another rank's line would cut it. What could be either
 * (output/assembler.h) is shown if nobody else can write, or once the rank reads stdin. */
#pragma once

#include "node/records.h"

/* Call it when an output stream has been read, and holds the start of a line. */
void prompts_watch(struct rank_output *output);
/* Sends the start of a line that is held back. */
void rank_output_show_fragment(struct rank_output *output);
