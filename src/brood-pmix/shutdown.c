#include "brood-pmix/shutdown.h"

#include <unistd.h>

#include "base/loop.h"

enum {
    DEADLINE_MS = 500
};

static unsigned holds;
static struct loop_event *deadline;

static void exit_now(void *unused)
{
    _exit(0);
}

void shutdown_begin(void)
{
    if (!holds)
        exit_now(NULL);
    if (!deadline) {
        deadline = loop_timer(exit_now, NULL);
        loop_event_after(deadline, DEADLINE_MS);
    }
}

void shutdown_hold(void)
{
    holds++;
}

void shutdown_release(void)
{
    if (!--holds && deadline)
        exit_now(NULL);
}
