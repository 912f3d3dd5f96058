/* Bounds the memory that unfinished lines take. Each may grow to MAX_LINE, but once all together
 * are over a budget, they grow one at a time. A rank that falls silent loses its turn, since it may
 * be waiting for one that is held up here. */
#include "node/job.h"

enum {
    BUDGET = 6 << 20,
    /* What any outlet may read at the start of a line, so that short lines never wait. */
    SHORT_LINE = 16 << 10,
    SILENCE_MS = 50,
};

static struct {
    size_t held;
    struct outlet *in_turn;
    struct outlet **waiting;
    struct trigger *turn_over;
} lines;

static void end_turn(void *context)
{
    lines.in_turn = NULL;
    FOR_EACH (outlet, lines.waiting)
        outlet_pause(*outlet, false);
    arrfree(lines.waiting);
}

size_t long_lines_allow(struct outlet *outlet)
{
    size_t held = outlet->assembler.held;
    if (lines.held < BUDGET)
        return SIZE_MAX;
    if (held < SHORT_LINE)
        return SHORT_LINE;
    if (lines.in_turn && lines.in_turn != outlet) {
        outlet_pause(outlet, true);
        arrput(lines.waiting, outlet);
        return 0;
    }
    if (!lines.turn_over)
        lines.turn_over = trigger_timer(end_turn, NULL);
    trigger_after(lines.turn_over, SILENCE_MS);
    lines.in_turn = outlet;
    return SIZE_MAX;
}

void long_lines_count(struct outlet *outlet)
{
    size_t held = outlet->assembler.held;
    lines.held += held - outlet->counted;
    outlet->counted = held;
    /* One that waits gets here only when it is drained or closed. */
    if (outlet->paused || (outlet == lines.in_turn && held < SHORT_LINE))
        end_turn(NULL);
}
