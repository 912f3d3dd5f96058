#include "node/long_lines.h"

#include "node/output_send.h"

enum {
    BUDGET = 6 << 20,
    /* What any output stream may read at the start of a line, so that short lines never wait. */
    SHORT_LINE = 16 << 10,
    SILENCE_MS = 50,
};

static void resume_waiting(void *context)
{
    struct node *node = context;
    node->long_lines.growing = NULL;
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
    if (node->long_lines.growing && node->long_lines.growing != output) {
        rank_output_pause(output, true);
        arrput(node->long_lines.waiting, output);
        return 0;
    }
    if (!node->long_lines.timeout)
        node->long_lines.timeout = loop_timer(resume_waiting, node);
    loop_event_after(node->long_lines.timeout, SILENCE_MS);
    node->long_lines.growing = output;
    return SIZE_MAX;
}

void long_lines_count(struct rank_output *output)
{
    struct node *node = output->rank->job->node;
    size_t held = output->assembler.held;
    node->long_lines.held += held - output->counted;
    output->counted = held;
    /* A paused stream gets here only when it is drained or closed. */
    if (output->paused || (output == node->long_lines.growing && held < SHORT_LINE))
        resume_waiting(node);
}

struct blob *take_fragment(struct rank_output *output)
{
    struct blob *fragment = assembler_flush(&output->assembler);
    long_lines_count(output);
    return fragment;
}
