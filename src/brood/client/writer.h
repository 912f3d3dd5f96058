/* Writes a command's output on a thread of its own. stdout is shared with the caller and so must
 * stay blocking, and a reader who stalls must not keep signals from getting through. */
#pragma once

#include "link/frame.h"

/* These are called on the loop. */
struct writer_events {
    void (*consumed)(uint64_t cost);
    /* At most once. What follows is written where it still can be. */
    void (*failed)(const struct error *error);
    void (*finished)(void);
};

void writer_init(const Format *format, const struct writer_events *events);
/* Before the first output. */
void writer_set_root(uint32_t job);
void writer_put(struct frame *output);
/* A message of brood's own, in order with the output. */
void writer_say(const char *format, ...) PRINTF(1, 2);
/* A line that stays below the output on a terminal, or "" for none. */
void writer_show_status(const char *line);
/* `finished` follows once all is written. */
void writer_finish(void);
/* Whether it has been in one and the same write since the last call. */
bool writer_is_stuck(void);
