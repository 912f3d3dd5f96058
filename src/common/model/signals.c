#include "model/signals.h"

#include <signal.h>
#include <string.h>

#include "base/memory.h"

bool signal_ends_job(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGKILL;
}

char *signal_describe(int signal)
{
    const char *name = sigabbrev_np(signal);
    return name ? xprintf("SIG%s (%s)", name, strsignal(signal)) : xprintf("signal %d", signal);
}
