#include "base/work.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "base/containers.h"
#include "base/error.h"

enum {
    STACK_SIZE = 512 * 1024,
    /* Beyond these, threads are added only while all are held up, and not for a burst of tasks. */
    USUAL_THREADS = 32,
    HELD_UP_MS = 10,
};

struct task {
    loop_callback *work, *done;
    void *context;
    TAILQ_ENTRY(task) entry;
};

TAILQ_HEAD(tasks, task);

static struct {
    pthread_mutex_t lock;
    pthread_cond_t queued;
    struct tasks waiting, finished;
    long spare; /* idle threads, less the tasks that wait */
    long threads;
    bool has_progressed; /* since the last check */
    int finished_fd;
    struct loop_event *has_finished, *check;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, TAILQ_HEAD_INITIALIZER(pool.waiting),
          TAILQ_HEAD_INITIALIZER(pool.finished)};

static struct task *take_first(struct tasks *tasks, pthread_cond_t *filled)
{
    pthread_mutex_lock(&pool.lock);
    while (filled && TAILQ_EMPTY(tasks))
        pthread_cond_wait(filled, &pool.lock);
    struct task *task = TAILQ_FIRST(tasks);
    if (task)
        TAILQ_REMOVE(tasks, task, entry);
    pthread_mutex_unlock(&pool.lock);
    return task;
}

static _Noreturn void *serve(void *unused)
{
    for (;;) {
        struct task *task = take_first(&pool.waiting, &pool.queued);
        task->work(task->context);
        pthread_mutex_lock(&pool.lock);
        TAILQ_INSERT_TAIL(&pool.finished, task, entry);
        pool.spare++;
        pool.has_progressed = true;
        pthread_mutex_unlock(&pool.lock);
        eventfd_write(pool.finished_fd, 1);
    }
}

static void take_finished(void *context)
{
    eventfd_read(pool.finished_fd, &(eventfd_t){0});
    for (struct task *task; (task = take_first(&pool.finished, NULL)); free(task))
        if (task->done)
            task->done(task->context);
}

static bool add_thread(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool added = pthread_create(&(pthread_t){0}, &attributes, serve, NULL) == 0;
    pthread_attr_destroy(&attributes);
    pool.threads += added;
    pool.spare += added;
    return added;
}

/* Past the user's limit on processes, tasks wait for the threads that there are. */
static void check_progress(void *unused)
{
    pthread_mutex_lock(&pool.lock);
    long wanted = pool.has_progressed ? 0 : MIN(-pool.spare, pool.threads);
    while (wanted > 0 && add_thread())
        wanted--;
    pool.has_progressed = false;
    if (pool.spare < 0)
        loop_event_after(pool.check, HELD_UP_MS);
    pthread_mutex_unlock(&pool.lock);
}

void work_prepare(void)
{
    if (pool.has_finished)
        return;
    pool.check = loop_timer(check_progress, NULL);
    pool.finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (pool.finished_fd < 0 || !add_thread())
        die("cannot start a thread (see `ulimit -u` and `ulimit -n`)");
    pool.has_finished = loop_watch_fd(pool.finished_fd, EV_READ, take_finished, NULL);
    loop_event_enable(pool.has_finished, true);
}

void work_start(loop_callback *work, loop_callback *done, void *context)
{
    work_prepare();
    struct task *task = NEW(struct task);
    *task = (struct task){work, done, context};
    pthread_mutex_lock(&pool.lock);
    TAILQ_INSERT_TAIL(&pool.waiting, task, entry);
    if (--pool.spare < 0 && pool.threads < USUAL_THREADS)
        add_thread();
    if (pool.spare < 0 && !loop_event_is_on(pool.check))
        loop_event_after(pool.check, HELD_UP_MS);
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_signal(&pool.queued);
}
