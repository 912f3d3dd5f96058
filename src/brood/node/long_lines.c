#include "node/long_lines.h"

#include "node/output_send.h"

enum {
    BUDGET = 6 << 20,
    /* What any output stream may read at the start of a line, so that short lines never wait. */
    SHORT_LINE = 16 << 10,
    SILENCE_MS = 50,
};

static void end_turn(void *context)
{
    struct node *node = context;
    node->long_lines.in_turn = NULL;
    FOR_EACH (output, node->long_lines.waiting)
        rank_output_pause(*output, false);
    arrfree(node->long_lines.waiting);
}

size_t long_lines_allow(struct rank_output *output)
{
    struct node *node = output->rank->job->node;
    size_t held = output->assembler.held;
    if (node->long_lines.held < BUDGET)
        return SIZE_MAX;
    if (held < SHORT_LINE)
        return SHORT_LINE;
    if (node->long_lines.in_turn && node->long_lines.in_turn != output) {
        rank_output_pause(output, true);
        arrput(node->long_lines.waiting, output);
        return 0;
    }
    if (!node->long_lines.turn_over)
        node->long_lines.turn_over = loop_timer(end_turn, node);
    loop_event_after(node->long_lines.turn_over, SILENCE_MS);
    node->long_lines.in_turn = output;
    return SIZE_MAX;
}

void long_lines_count(struct rank_output *output)
{
    struct node *node = output->rank->job->node;
    size_t held = output->assembler.held;
    node->long_lines.held += held - output->counted;
    output->counted = held;
    /* One that waits gets here only when it is drained or closed. */
    if (output->paused || (output == node->long_lines.in_turn && held < SHORT_LINE))
        end_turn(node);
}

struct blob *take_fragment(struct rank_output *output)
{
    struct blob *fragment = assembler_flush(&output->assembler);
    long_lines_count(output);
    return fragment;
}
