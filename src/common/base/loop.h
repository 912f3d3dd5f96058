/* The process's one event loop, on libevent. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

typedef void loop_callback(void *context);

enum loop_kind {
    LOOP_MANY_DESCRIPTORS, /* epoll */
    LOOP_ANY_DESCRIPTOR,   /* poll, which also takes regular files */
};

void loop_init(enum loop_kind kind);
/* In place of loop_init() and loop_run(): uses a loop that a library runs. */
void loop_adopt(struct event_base *running);
/* Runs until loop_stop(). */
void loop_run(void);
void loop_stop(void);

/* A callback that runs when its descriptor is ready, or its time has come. It starts out off. */
struct loop_event;

/* `when` is EV_READ or EV_WRITE. While on, it fires whenever the descriptor is ready. */
struct loop_event *loop_watch_fd(int fd, short when, loop_callback *callback, void *context);
/* Fires once for each loop_event_after() or loop_event_soon(). */
struct loop_event *loop_timer(loop_callback *callback, void *context);
void loop_event_enable(struct loop_event *event, bool on);
/* Replaces an earlier time. */
void loop_event_after(struct loop_event *event, uint64_t milliseconds);
/* Fires once, after the callbacks that are due now and before the loop waits again. */
void loop_event_soon(struct loop_event *event);
bool loop_event_is_on(const struct loop_event *event);
/* Accepts NULL, and may be called from the event's own callback. */
void loop_event_destroy(struct loop_event *event);

/* Blocks the signals of a list that ends with 0, and has the loop hand them to `callback`. */
void loop_catch_signals(const int *signals, void (*callback)(int signal));

/* Milliseconds on a clock that never goes back. */
uint64_t clock_ms(void);
/* Microseconds since 1970. */
uint64_t clock_wall_us(void);
