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
struct trigger;

/* `when` is EV_READ or EV_WRITE. While on, it fires whenever the descriptor is ready. */
struct trigger *trigger_on_fd(int fd, short when, loop_callback *callback, void *context);
/* Fires once for each trigger_after() or trigger_soon(). */
struct trigger *trigger_timer(loop_callback *callback, void *context);
void trigger_enable(struct trigger *trigger, bool on);
/* Replaces an earlier time. */
void trigger_after(struct trigger *trigger, uint64_t milliseconds);
/* Fires once, after the callbacks that are due now and before the loop waits again. */
void trigger_soon(struct trigger *trigger);
bool trigger_is_on(const struct trigger *trigger);
/* Accepts NULL, and may be called from the trigger's own callback. */
void trigger_destroy(struct trigger *trigger);

/* Blocks the signals of a list that ends with 0, and has the loop hand them to `callback`. */
void loop_catch_signals(const int *signals, void (*callback)(int signal));

/* Milliseconds on a clock that never goes back. */
uint64_t clock_ms(void);
/* Microseconds since 1970. */
uint64_t clock_wall_us(void);
