#include "base/work.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "base/containers.h"
#include "base/error.h"

enum {
    STACK_SIZE = 512 * 1024
};

struct piece {
    loop_callback *work, *done;
    void *context;
    TAILQ_ENTRY(piece) in_line;
};

TAILQ_HEAD(pieces, piece);

static struct {
    pthread_mutex_t lock;
    pthread_cond_t queued;
    struct pieces waiting, finished;
    long spare; /* idle threads, less the pieces that wait */
    int news_fd;
    struct loop_event *has_news;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, TAILQ_HEAD_INITIALIZER(pool.waiting),
          TAILQ_HEAD_INITIALIZER(pool.finished)};

static struct piece *take_first(struct pieces *pieces, pthread_cond_t *filled)
{
    pthread_mutex_lock(&pool.lock);
    while (filled && TAILQ_EMPTY(pieces))
        pthread_cond_wait(filled, &pool.lock);
    struct piece *piece = TAILQ_FIRST(pieces);
    if (piece)
        TAILQ_REMOVE(pieces, piece, in_line);
    pthread_mutex_unlock(&pool.lock);
    return piece;
}

static _Noreturn void *serve(void *unused)
{
    for (;;) {
        struct piece *piece = take_first(&pool.waiting, &pool.queued);
        piece->work(piece->context);
        pthread_mutex_lock(&pool.lock);
        TAILQ_INSERT_TAIL(&pool.finished, piece, in_line);
        pool.spare++;
        pthread_mutex_unlock(&pool.lock);
        eventfd_write(pool.news_fd, 1);
    }
}

static void take_news(void *context)
{
    eventfd_read(pool.news_fd, &(eventfd_t){0});
    for (struct piece *piece; (piece = take_first(&pool.finished, NULL)); free(piece))
        if (piece->done)
            piece->done(piece->context);
}

static bool add_thread(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool added = pthread_create(&(pthread_t){0}, &attributes, serve, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return added;
}

void work_prepare(void)
{
    if (pool.has_news)
        return;
    pool.spare = 1;
    pool.news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (pool.news_fd < 0 || !add_thread())
        die("cannot start a thread (see `ulimit -u` and `ulimit -n`)");
    pool.has_news = loop_watch_fd(pool.news_fd, EV_READ, take_news, NULL);
    loop_event_enable(pool.has_news, true);
}

void work_start(loop_callback *work, loop_callback *done, void *context)
{
    work_prepare();
    struct piece *piece = NEW(struct piece);
    *piece = (struct piece){work, done, context};
    pthread_mutex_lock(&pool.lock);
    TAILQ_INSERT_TAIL(&pool.waiting, piece, in_line);
    /* Past the user's limit on processes, it waits for one of the threads that there are. */
    if (--pool.spare < 0)
        pool.spare += add_thread();
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_signal(&pool.queued);
}
