/* To preload: a thread that wakes in poll() gets no turn until another joins it, as can happen on a
 * busy host. Of a rank's threads, only the main one and Open MPI's own call poll(). */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic pthread_t joined;

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
    __typeof__(poll) *real = dlsym(RTLD_NEXT, "poll");
    int ready = real(fds, nfds, timeout);
    while (ready > 0 && syscall(SYS_gettid) != getpid() && !pthread_equal(joined, pthread_self()))
        usleep(1000);
    return ready;
}

int pthread_join(pthread_t th, void **thread_return)
{
    __typeof__(pthread_join) *real = dlsym(RTLD_NEXT, "pthread_join");
    joined = th;
    return real(th, thread_return);
}
