#include "base/work.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>

#include "base/containers.h"
#include "base/error.h"

enum {
    STACK_SIZE = 512 * 1024,
    /* Beyond these, threads are added only while all are held up, and not for a burst of tasks. */
    USUAL_THREADS = 32,
    HELD_UP_MS = 10,
    QUIET_MS = 10,
};

struct task {
    loop_callback *work, *done;
    void *context;
    uint64_t quiet_before; /* until there have been this many collections */
    TAILQ_ENTRY(task) entry;
};

TAILQ_HEAD(tasks, task);

struct worker {
    sem_t called;
    SLIST_ENTRY(worker) among_idle;
};

static struct {
    pthread_mutex_t lock;
    struct tasks waiting, finished;
    SLIST_HEAD(, worker) idle; /* the last to have worked is first, as the caches still hold it */
    long spare;                /* idle threads, less the tasks that wait */
    long threads;
    bool has_progressed; /* since the last check */
    uint64_t collections;
    int finished_fd;
    struct loop_event *has_finished, *check, *collect_late, *collect_now;
    /* Only the loop uses these two. */
    size_t unfinished;
    struct task *when_idle;
} pool = {PTHREAD_MUTEX_INITIALIZER, TAILQ_HEAD_INITIALIZER(pool.waiting),
          TAILQ_HEAD_INITIALIZER(pool.finished)};

static struct task *take_first(struct tasks *tasks)
{
    struct task *task = TAILQ_FIRST(tasks);
    if (task)
        TAILQ_REMOVE(tasks, task, entry);
    return task;
}

/* Hands in `finished`, which may be NULL. Without a next task, the worker is idle from now on. */
static struct task *exchange(struct worker *worker, struct task *finished)
{
    pthread_mutex_lock(&pool.lock);
    bool wakes_loop = finished && pool.collections >= finished->quiet_before;
    if (finished) {
        TAILQ_INSERT_TAIL(&pool.finished, finished, entry);
        pool.spare++;
        pool.has_progressed = true;
    }
    struct task *next = take_first(&pool.waiting);
    if (!next)
        SLIST_INSERT_HEAD(&pool.idle, worker, among_idle);
    pthread_mutex_unlock(&pool.lock);
    if (wakes_loop)
        eventfd_write(pool.finished_fd, 1);
    return next;
}

static _Noreturn void *serve(void *unused)
{
    struct worker worker;
    sem_init(&worker.called, false, 0);
    for (struct task *task = NULL;;) {
        if ((task = exchange(&worker, task)))
            task->work(task->context);
        else
            while (sem_wait(&worker.called) < 0) {
            }
    }
}

static void take_finished(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&pool.lock);
        struct task *task = take_first(&pool.finished);
        pthread_mutex_unlock(&pool.lock);
        if (!task)
            break;
        if (task->done)
            task->done(task->context);
        free(task);
        pool.unfinished--;
    }
    while (!pool.unfinished && arrlen(pool.when_idle)) {
        struct task waiter = arrpop(pool.when_idle);
        waiter.done(waiter.context);
    }
}

static void on_woken(void *unused)
{
    eventfd_read(pool.finished_fd, &(eventfd_t){0});
    take_finished(NULL);
}

static void collect(void *unused)
{
    pthread_mutex_lock(&pool.lock);
    pool.collections++;
    pthread_mutex_unlock(&pool.lock);
    take_finished(NULL);
}

void work_collect(void)
{
    loop_event_soon(pool.collect_now);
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
    pool.collect_late = loop_timer(collect, NULL);
    pool.collect_now = loop_timer(collect, NULL);
    pool.finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (pool.finished_fd < 0 || !add_thread())
        die("cannot start a thread (see `ulimit -u` and `ulimit -n`)");
    pool.has_finished = loop_watch_fd(pool.finished_fd, EV_READ, on_woken, NULL);
    loop_event_enable(pool.has_finished, true);
}

static void start(struct task wanted)
{
    work_prepare();
    struct task *task = NEW(struct task);
    *task = wanted;
    pool.unfinished++;
    pthread_mutex_lock(&pool.lock);
    TAILQ_INSERT_TAIL(&pool.waiting, task, entry);
    if (--pool.spare < 0 && pool.threads < USUAL_THREADS)
        add_thread();
    if (pool.spare < 0 && !loop_event_is_on(pool.check))
        loop_event_after(pool.check, HELD_UP_MS);
    struct worker *worker = SLIST_FIRST(&pool.idle);
    if (worker)
        SLIST_REMOVE_HEAD(&pool.idle, among_idle);
    pthread_mutex_unlock(&pool.lock);
    if (worker)
        sem_post(&worker->called);
}

void work_start(loop_callback *work, loop_callback *done, void *context)
{
    start((struct task){work, done, context});
}

void work_start_quietly(loop_callback *work, loop_callback *done, void *context)
{
    start((struct task){work, done, context, pool.collections + 1});
    if (!loop_event_is_on(pool.collect_late))
        loop_event_after(pool.collect_late, QUIET_MS);
}

void work_when_idle(loop_callback *done, void *context)
{
    if (pool.unfinished)
        arrput(pool.when_idle, ((struct task){NULL, done, context}));
    else
        done(context);
}
