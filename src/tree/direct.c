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
#include "tree/self.h"

enum {
    /* For a peer that does not take the last frames. */
    CLOSING_PATIENCE_MS = 1000,
    REAPING_PATIENCE_MS = 1000,
    /* The helper's, beside two for each peer. */
    OWN_DESCRIPTORS = 16,
};

struct helper {
    pid_t pid; /* 0 once it is reaped */
    int socket;
    struct trigger *speaks; /* NULL once its socket has closed */
    struct trigger *unreaped;
    void (*connected)(struct stream *stream);
    bool owes_answer;
    void (*keyed)(void); /* NULL unless it owes its public key */
    char key[KEY_SIZE];
    struct arena arena;
    Contact contact;
};

static struct helper listener, open_listener, dialler;
static char *failure;

static void report_key(struct helper *helper)
{
    void (*keyed)(void) = helper->keyed;
    helper->keyed = NULL;
    if (keyed)
        keyed();
}

static void report_connection(struct helper *helper, int fd)
{
    bool awaited = helper->owes_answer;
    helper->owes_answer = false;
    if (fd >= 0 || awaited)
        helper->connected(fd >= 0 ? stream_with_pool(fd) : NULL);
}

static void report_end(void *context)
{
    struct helper *helper = context;
    trigger_destroy(helper->unreaped);
    helper->unreaped = NULL;
    report_key(helper);
    report_connection(helper, -1);
}

static void on_exit_of(void *context, int wait_status)
{
    struct helper *helper = context;
    helper->pid = 0;
    if (wait_status) {
        arrfree(failure);
        text_append(&failure, "brood-tls ");
        child_describe_end(&failure, wait_status);
    }
    if (helper->unreaped)
        report_end(helper);
}

/* Its connections end with it, and their links report that. Who waits for it is told once it is
 * reaped, so that the cause can be named. */
static void see_off(struct helper *helper)
{
    trigger_destroy(helper->speaks);
    helper->speaks = NULL;
    *helper->key = '\0';
    close(helper->socket);
    helper->unreaped = trigger_timer(report_end, helper);
    trigger_after(helper->unreaped, helper->pid ? REAPING_PATIENCE_MS : 0);
}

static void listen_to(void *context)
{
    struct helper *helper = context;
    int fd;
    if (helper->keyed && read(helper->socket, helper->key, KEY_SIZE) == KEY_SIZE)
        report_key(helper);
    else if (!helper->keyed && handover_receive(helper->socket, &fd))
        report_connection(helper, fd);
    else
        see_off(helper);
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
    trigger_destroy(helper->unreaped);
    helper->unreaped = NULL;
    helper->pid = pid;
    helper->socket = ends[0];
    helper->speaks = trigger_on_fd(ends[0], EV_READ, listen_to, helper);
    trigger_enable(helper->speaks, true);
    setup->has_pool = pool_fd >= 0;
    struct blob *packed = frame_pack(&(struct letter){.body = setup});
    fd_write_all(ends[0], packed->data, packed->length);
    blob_release(packed);
    return true;
}

static const Contact *open_port(struct helper *helper, const char *secret,
                                void (*arrived)(struct stream *stream), struct error *error)
{
    if (helper->speaks)
        return &helper->contact;
    arena_clear(&helper->arena);
    const char *interface = self.dvm ? self.dvm->interface : NULL;
    int fd = tcp_port_open(&helper->arena, interface, &helper->contact, error);
    if (fd < 0)
        return NULL;
    helper->connected = arrived;
    bool started = start_helper(helper, PB(tls_setup, .secret = (char *)secret), fd, error);
    close(fd);
    return started ? &helper->contact : NULL;
}

const Contact *direct_listen(const char *secret, void (*arrived)(struct stream *stream),
                             struct error *error)
{
    return open_port(&listener, secret, arrived, error);
}

const Contact *direct_listen_openly(void (*arrived)(struct stream *stream), void (*keyed)(void),
                                    struct error *error)
{
    if (!open_listener.speaks)
        open_listener.keyed = keyed;
    return open_port(&open_listener, NULL, arrived, error);
}

const char *direct_public_key(void)
{
    return *open_listener.key ? open_listener.key : NULL;
}

static bool dial(TlsSetup *setup, const Contact *contact, uint32_t timeout_ms,
                 void (*done)(struct stream *stream), struct error *error)
{
    setup->callee = (Contact *)contact;
    setup->timeout_ms = timeout_ms;
    dialler.connected = done;
    dialler.owes_answer = start_helper(&dialler, setup, -1, error);
    return dialler.owes_answer;
}

bool direct_dial(const char *secret, const Contact *contact, uint32_t timeout_ms,
                 void (*done)(struct stream *stream), struct error *error)
{
    return dial(PB(tls_setup, .secret = (char *)secret), contact, timeout_ms, done, error);
}

bool direct_dial_openly(const char *key, const Contact *contact, uint32_t timeout_ms,
                        void (*done)(struct stream *stream), struct error *error)
{
    return dial(PB(tls_setup, .callee_key = (char *)key), contact, timeout_ms, done, error);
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
    close_helper(&open_listener);
    close_helper(&dialler);
}
