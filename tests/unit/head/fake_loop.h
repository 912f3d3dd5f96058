/* base/loop.h on a clock that the test moves. It takes the place of the real one at link time. */
#pragma once

#include "base/containers.h"
#include "base/loop.h"

struct loop_event {
    loop_callback *callback;
    void *context;
    uint64_t due_ms; /* UINT64_MAX while it is off */
};

static struct loop_event **events;
static uint64_t now_ms;

// NOLINTBEGIN(misc-definitions-in-headers)
struct loop_event *loop_timer(loop_callback *callback, void *context)
{
    struct loop_event *event = NEW(struct loop_event);
    *event = (struct loop_event){callback, context, UINT64_MAX};
    arrput(events, event);
    return event;
}

struct loop_event *loop_watch_fd(int fd, short when, loop_callback *callback, void *context)
{
    abort();
}

bool loop_event_is_on(const struct loop_event *event)
{
    return event->due_ms != UINT64_MAX;
}

void loop_event_after(struct loop_event *event, uint64_t milliseconds)
{
    event->due_ms = now_ms + milliseconds;
}

void loop_event_soon(struct loop_event *event)
{
    loop_event_after(event, 0);
}

void loop_event_enable(struct loop_event *event, bool on)
{
    event->due_ms = on ? now_ms : UINT64_MAX;
}

void loop_event_destroy(struct loop_event *event)
{
    for (ptrdiff_t i = arrlen(events) - 1; i >= 0; i--)
        if (events[i] == event)
            arrdel(events, i);
    free(event);
}

uint64_t clock_ms(void)
{
    return now_ms;
}

uint64_t clock_wall_us(void)
{
    return now_ms * 1000;
}
// NOLINTEND(misc-definitions-in-headers)

/* Fires, in order, all that falls due in that time. */
static inline void pass_time(uint64_t milliseconds)
{
    for (uint64_t end_ms = now_ms + milliseconds;;) {
        struct loop_event *next = NULL;
        FOR_EACH (event, events)
            if ((*event)->due_ms <= end_ms && (!next || (*event)->due_ms < next->due_ms))
                next = *event;
        now_ms = next ? next->due_ms : end_ms;
        if (!next)
            return;
        next->due_ms = UINT64_MAX;
        next->callback(next->context);
    }
}
