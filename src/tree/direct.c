#include "tree/direct.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/blob_pool.h"
#include "base/containers.h"
#include "base/files.h"
#include "base/loop.h"
#include "link/frame.h"
#include "link/handover.h"
#include "link/helper.h"
#include "link/tcp_port.h"
#include "tree/helpers.h"

enum {
    /* For a peer that does not take the last frames. */
    CLOSING_PATIENCE_MS = 1000,
    /* The helper's, beside two for each peer. */
    OWN_DESCRIPTORS = 16,
};

struct helper {
    pid_t pid; /* 0 once it is reaped */
    int socket;
    struct trigger *speaks; /* NULL once its socket has closed */
    void (*connected)(struct stream *stream);
    bool owes_answer;
};

static struct helper listener, dialler;
static char *failure;

static void on_exit_of(void *context, int wait_status)
{
    struct helper *helper = context;
    helper->pid = 0;
    if (!wait_status)
        return;
    arrfree(failure);
    text_append(&failure, "brood-tls ");
    child_describe_end(&failure, wait_status);
}

/* Its connections end with it, and their links report that. */
static void see_off(struct helper *helper)
{
    trigger_destroy(helper->speaks);
    helper->speaks = NULL;
    close(helper->socket);
    if (helper->pid && waitid(P_PID, (id_t)helper->pid, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0)
        children_reap();
}

static void take_connection(void *context)
{
    struct helper *helper = context;
    int fd;
    if (!handover_receive(helper->socket, &fd))
        see_off(helper);
    bool awaited = helper->owes_answer;
    helper->owes_answer = false;
    if (fd >= 0 || awaited)
        helper->connected(fd >= 0 ? stream_with_pool(fd) : NULL);
}

/* It has no death signal, but leaves when its socket closes. */
static bool start_helper(struct helper *helper, TlsSetup *setup, int listening_fd,
                         struct error *error)
{
    int ends[2], pool_fd = blob_pool_create();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return FAIL(error, STATUS_RUNTIME, "cannot make a socket: %m");
    struct child_plan plan = {0};
    if (pool_fd >= 0)
        child_plan_fd(&plan, pool_fd, HELPER_POOL_FD);
    pid_t pid = helper_start("brood-tls", plan, ends[1], listening_fd, on_exit_of, helper, error);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        error->status = STATUS_RUNTIME;
        return false;
    }
    arrfree(failure);
    helper->pid = pid;
    helper->socket = ends[0];
    helper->speaks = trigger_on_fd(ends[0], EV_READ, take_connection, helper);
    trigger_enable(helper->speaks, true);
    setup->has_pool = pool_fd >= 0;
    struct blob *packed = frame_pack(&(struct letter){.body = setup});
    fd_write_all(ends[0], packed->data, packed->length);
    blob_release(packed);
    return true;
}

const Contact *direct_listen(const char *secret, void (*arrived)(struct stream *stream),
                             struct error *error)
{
    static struct arena arena;
    static Contact contact;
    if (listener.speaks)
        return &contact;
    arena_clear(&arena);
    int fd = tcp_port_open(&arena, &contact);
    if (fd < 0) {
        error_set(error, STATUS_RUNTIME, "cannot open a port for other daemons: %m");
        return NULL;
    }
    listener.connected = arrived;
    bool started = start_helper(&listener, PB(tls_setup, .secret = (char *)secret), fd, error);
    close(fd);
    return started ? &contact : NULL;
}

bool direct_dial(const char *secret, const Contact *contact, uint32_t timeout_ms,
                 void (*done)(struct stream *stream), struct error *error)
{
    TlsSetup *setup = PB(tls_setup, .secret = (char *)secret, .callee = (Contact *)contact,
                         .timeout_ms = timeout_ms);
    dialler.connected = done;
    dialler.owes_answer = start_helper(&dialler, setup, -1, error);
    return dialler.owes_answer;
}

const char *direct_failure(void)
{
    return failure;
}

bool direct_has_room(size_t peers, struct error *error)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    size_t needed = 2 * peers + OWN_DESCRIPTORS;
    return needed <= files.rlim_max ||
           FAIL(error, STATUS_RUNTIME,
                "%zu hosts need %zu open files, and `ulimit -Hn` allows %llu", peers, needed,
                (unsigned long long)files.rlim_max);
}

static void close_helper(const struct helper *helper)
{
    if (!helper->pid)
        return;
    shutdown(helper->socket, SHUT_WR);
    poll(&(struct pollfd){.fd = helper->socket}, 1, CLOSING_PATIENCE_MS);
    kill(helper->pid, SIGKILL);
    waitpid(helper->pid, NULL, 0);
}

void direct_close(void)
{
    close_helper(&listener);
    close_helper(&dialler);
}
