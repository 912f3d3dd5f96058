#include "client/session.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/text.h"
#include "client/choose.h"
#include "daemon/daemon.h"
#include "formats/host_name.h"
#include "link/link.h"
#include "model/namespace.h"
#include "process/keeper.h"

static struct {
    struct link *link;
    struct door door;
    pid_t own_head;
    void (*on_frame)(struct frame *frame);
    void (*on_lost)(const struct error *error);

    uint64_t question;
    struct frame *answer;
    char *cause_of_loss;
    struct error loss;
} session;

static void on_frame(void *context, struct frame *frame)
{
    if (frame->envelope->body_case == ENVELOPE__BODY_SHUTDOWN) {
        session.cause_of_loss = xstrdup(frame->envelope->shutdown->loss);
    } else if (session.question && frame->letter.tag == session.question) {
        session.answer = frame_hold(frame);
        /* What follows is for whoever listens next. */
        link_pause(session.link);
        loop_stop();
    } else if (session.on_frame) {
        session.on_frame(frame);
    }
}

static void on_closed(void *context, const char *reason)
{
    link_destroy(session.link);
    session.link = NULL;
    error_set(&session.loss, STATUS_RUNTIME, "lost the daemon on %s: %s", host_name_of_machine(),
              session.cause_of_loss ? session.cause_of_loss : reason);
    if (session.on_lost)
        session.on_lost(&session.loss);
    else
        loop_stop();
}

/* Or a socket could take the place of a stdout that the caller has closed. Read-only, it still
 * fails every write. */
static void fill_standard_descriptors(void)
{
    struct pollfd fds[] = {{STDIN_FILENO}, {STDOUT_FILENO}, {STDERR_FILENO}};
    poll(fds, COUNT_OF(fds), 0);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i].revents & POLLNVAL)
            open("/dev/null", O_RDONLY); // NOLINT(android-cloexec-open)
}

static void connect_to(struct stream *stream)
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    sigset_t write_errors;
    sigemptyset(&write_errors);
    sigaddset(&write_errors, SIGPIPE);
    sigaddset(&write_errors, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &write_errors, NULL);
    loop_init(LOOP_ANY_DESCRIPTOR);
    session.link = link_create(stream, &handlers, NULL);
}

bool session_join(const char *wanted, bool may_be_private, struct error *error)
{
    fill_standard_descriptors();
    int fd = choose_dvm(wanted, may_be_private, &session.door, error);
    if (fd >= 0)
        connect_to(stream_from_fds(fd, fd));
    return fd >= 0;
}

bool session_join_for_jobs(struct invocation *invocation, bool may_be_private, uint32_t **jobs,
                           struct error *error)
{
    const char *wanted = invocation->dvm_name;
    char **words = invocation->operands;
    for (size_t i = 0; i < invocation->operand_count; i++)
        if (strchr(words[i], '@'))
            wanted = arena_strndup(&invocation->arena, words[i], strcspn(words[i], "@"));
    if (!session_join(wanted, may_be_private, error))
        return false;
    uint32_t *job = *jobs = ARENA_ARRAY(&invocation->arena, uint32_t, invocation->operand_count);
    for (size_t i = 0; i < invocation->operand_count; i++, job++) {
        if (!text_to_number(words[i], UINT32_MAX, job))
            *job = namespace_job(session.door.unique, words[i]);
        if (!*job)
            return FAIL(error, STATUS_USAGE, "'%s' is not the number or namespace of a job",
                        words[i]);
    }
    return true;
}

void session_create(const DvmSpec *spec)
{
    fill_standard_descriptors();
    connect_to(stream_with_pool(daemon_start_head(spec, &session.own_head)));
}

void session_send(const struct letter *letter)
{
    if (session.link)
        link_send(session.link, letter);
}

void session_flush(void)
{
    if (session.link)
        link_flush(session.link);
}

const Envelope *session_ask(struct address to, const void *body, struct error *error)
{
    frame_release(session.answer);
    session.answer = NULL;
    session.question = UINT64_MAX;
    session_send(&(struct letter){.to = to, .tag = session.question, .body = body});
    if (session.link)
        loop_run();
    session.question = 0;
    if (session.link)
        link_resume(session.link);
    if (!session.answer)
        *error = session.loss;
    return session.answer && !frame_is_refusal(session.answer, error) ? session.answer->envelope
                                                                      : NULL;
}

void session_listen(void (*frame)(struct frame *frame), void (*lost)(const struct error *error))
{
    session.on_frame = frame;
    session.on_lost = lost;
}

void session_dismiss(void)
{
    session_send(&(struct letter){.to = LOCAL(PORT_TREE), .body = PB(shutdown)});
    while (session.link)
        loop_run();
}

void session_let_go(void)
{
    link_destroy(session.link);
    session.link = NULL;
}

void session_close(void)
{
    session_let_go();
    if (session.own_head)
        keeper_collect(session.own_head);
}
