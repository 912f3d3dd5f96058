#include "model/signals.h"

#include <signal.h>
#include <string.h>

#include "base/memory.h"
#include "base/signal_names.h"

bool signal_ends_job(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGKILL;
}

bool signal_is_forwarded(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT ||
           signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM || signal == SIGXCPU ||
           signal == SIGURG || signal == SIGTSTP || signal == SIGCONT;
}

char *signal_describe(int signal)
{
    const char *name = signal_name(signal);
    return name ? xprintf("SIG%s (%s)", name, strsignal(signal)) : xprintf("signal %d", signal);
}
