#include "base/loop.h"

#include <event2/event_struct.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

struct loop_event {
    struct event event;
    loop_callback *callback;
    void *context;
};

static struct event_base *base;

static struct {
    int fd;
    struct loop_event *readable;
    void (*callback)(int signal);
} caught;

void loop_init(enum loop_kind kind)
{
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    if (kind == LOOP_ANY_DESCRIPTOR)
        event_config_require_features(config, EV_FEATURE_FDS);
    base = event_base_new_with_config(config);
    event_config_free(config);
    if (!base)
        die("cannot make an event loop: %m");
}

void loop_adopt(struct event_base *running)
{
    base = running;
}

void loop_run(void)
{
    if (event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY) < 0)
        die("the event loop failed: %m");
}

void loop_stop(void)
{
    event_base_loopbreak(base);
}

static void fire(evutil_socket_t fd, short what, void *context)
{
    struct loop_event *event = context;
    event->callback(event->context);
}

static struct loop_event *create(int fd, short what, loop_callback *callback, void *context)
{
    struct loop_event *event = NEW(struct loop_event);
    event->callback = callback;
    event->context = context;
    event_assign(&event->event, base, fd, what, fire, event);
    return event;
}

struct loop_event *loop_watch_fd(int fd, short when, loop_callback *callback, void *context)
{
    return create(fd, (short)(when | EV_PERSIST), callback, context);
}

struct loop_event *loop_timer(loop_callback *callback, void *context)
{
    return create(-1, 0, callback, context);
}

void loop_event_enable(struct loop_event *event, bool on)
{
    if (on)
        event_add(&event->event, NULL);
    else
        event_del(&event->event);
}

void loop_event_after(struct loop_event *event, uint64_t milliseconds)
{
    struct timeval delay = {(time_t)(milliseconds / 1000), (long)(milliseconds % 1000) * 1000};
    event_add(&event->event, &delay);
}

void loop_event_soon(struct loop_event *event)
{
    event_active(&event->event, EV_TIMEOUT, 0);
}

bool loop_event_is_on(const struct loop_event *event)
{
    return event_pending(&event->event, EV_READ | EV_WRITE | EV_TIMEOUT, NULL);
}

void loop_event_destroy(struct loop_event *event)
{
    if (event)
        event_del(&event->event);
    free(event);
}

static void take_signal(void *context)
{
    struct signalfd_siginfo info;
    if (read(caught.fd, &info, sizeof info) == sizeof info)
        caught.callback((int)info.ssi_signo);
}

void loop_catch_signals(const int *signals, void (*callback)(int signal))
{
    sigset_t set;
    sigemptyset(&set);
    for (; *signals; signals++)
        sigaddset(&set, *signals);
    sigprocmask(SIG_BLOCK, &set, NULL);
    caught.fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (caught.fd < 0)
        die("cannot catch signals: %m");
    caught.callback = callback;
    caught.readable = loop_watch_fd(caught.fd, EV_READ, take_signal, NULL);
    loop_event_enable(caught.readable, true);
}

static uint64_t microseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t clock_ms(void)
{
    return microseconds(CLOCK_MONOTONIC) / 1000;
}

uint64_t clock_wall_us(void)
{
    return microseconds(CLOCK_REALTIME);
}
