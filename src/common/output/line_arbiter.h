/* Decides which rank may write to one destination, so that lines of different ranks never mix.
 * Pure: the caller tells the time. A zeroed struct with `write` set is ready. */
#pragma once

#include "link/frame.h"

enum {
    LONGEST_WAIT_MS = 1000,
    /* What waits behind an open line counts as consumed up to here, or the rest of that line could
     * not get through. */
    WAITING_ALLOWANCE = 8 << 20,
};

struct line_arbiter {
    /* `frame` is an Output, or NULL for the newline that ends a line by force. */
    void (*write)(void *context, const struct frame *frame, bool at_line_start);
    void *context;

    bool line_open;
    bool overlong;  /* it is past MAX_LINE */
    bool abandoned; /* the stream that opened the line has ended */
    uint32_t job, rank;
    Channel channel;

    struct waiter {
        struct frame *frame;
        uint64_t since;
    } * waiting;
    uint64_t waiting_cost;
};

/* Writes the Output now, or holds it while another rank's line is open. */
void arbiter_put(struct line_arbiter *arbiter, struct frame *frame, uint64_t now);
/* When arbiter_expire() has something to do; UINT64_MAX if nobody waits. */
uint64_t arbiter_deadline(const struct line_arbiter *arbiter);
/* Ends open lines for as long as somebody has waited too long behind one. With UINT64_MAX for
 * `now`, that is until nobody waits. */
void arbiter_expire(struct line_arbiter *arbiter, uint64_t now);
