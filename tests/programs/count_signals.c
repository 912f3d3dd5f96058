/* Waits in epoll_wait() for the end of its stdin, and then says how often it got SIGRTMIN, and how
 * often that call failed without one. */
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count(int number)
{
    signals++;
}

int main(void)
{
    sigset_t blocked, none;
    sigemptyset(&none);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGRTMIN, count);
    struct epoll_event event = {.events = EPOLLIN};
    int poller = epoll_create1(EPOLL_CLOEXEC), failures = 0;
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    dprintf(STDOUT_FILENO, "up\n");
    for (int before = 0; epoll_pwait(poller, &event, 1, -1, &none) < 0; before = signals)
        failures += signals == before;
    sigprocmask(SIG_SETMASK, &none, NULL);
    printf("%d signals, %d failures\n", signals, failures);
    return 0;
}
