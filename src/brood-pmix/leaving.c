#include "brood-pmix/leaving.h"

#include <unistd.h>

#include "base/loop.h"

enum {
    LAST_CALL_MS = 500
};

static unsigned holds;
static struct loop_event *last_call;

static void exit_now(void *unused)
{
    _exit(0);
}

void leaving_begin(void)
{
    if (!holds)
        exit_now(NULL);
    if (!last_call) {
        last_call = loop_timer(exit_now, NULL);
        loop_event_after(last_call, LAST_CALL_MS);
    }
}

void leaving_hold(void)
{
    holds++;
}

void leaving_release(void)
{
    if (!--holds && last_call)
        exit_now(NULL);
}
