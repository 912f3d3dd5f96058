/* Decides whose turn it is at one destination, so that lines of different ranks never mix. Pure:
 * the caller tells the time. A zeroed struct with `write` set is ready. */
#pragma once

#include "link/frame.h"

enum {
    LONGEST_WAIT_MS = 1000,
    /* What waits behind an open line counts as consumed up to here, or the rest of that line could
     * not get through. */
    WAITING_ALLOWANCE = 8 << 20,
};

struct turns {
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
void turns_put(struct turns *turns, struct frame *frame, uint64_t now);
/* When turns_expire() has something to do; UINT64_MAX if nobody waits. */
uint64_t turns_deadline(const struct turns *turns);
/* Ends open lines for as long as somebody has waited too long behind one. */
void turns_expire(struct turns *turns, uint64_t now);
/* Ends open lines until nobody waits. */
void turns_finish(struct turns *turns);
