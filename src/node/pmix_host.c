#include "node/pmix_host.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "formats/host_name.h"
#include "model/launch.h"
#include "model/namespace.h"
#include "node/daemon_env.h"
#include "node/job.h"
#include "node/pmix_helper_env.h"
#include "process/job_folders.h"
#include "process/orphans.h"
#include "process/scratch.h"
#include "topology/binder.h"
#include "tree/helpers.h"
#include "tree/router.h"
#include "tree/self.h"

enum {
    RENDEZVOUS_DELAY_MS = 2
};

static struct {
    struct arena arena;
    char *server_nspace, *uri;
    int socket;
    struct trigger *knocked, *still_running;
    uint64_t opened_ms;
    struct link *link;
    bool spoke;
    int stderr_pipe[2];
    /* Jobs that only a lost helper knew. They stay `known_to_pmix`, for their folders' sake. */
    struct {
        uint32_t key;
    } * unknown_again;
    void (*left)(void);
} host = {.stderr_pipe = {-1, -1}};

static void on_frame_without_helper(struct frame *frame);

const char *pmix_host_uri(void)
{
    return host.uri;
}

int pmix_host_socket(void)
{
    return host.socket;
}

bool pmix_host_is_running(void)
{
    return host.link;
}

static struct rank *rank_that_needs_helper(struct local_job *job)
{
    for (struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        /* A helper that never came up was wanted by somebody, and we cannot tell by whom. Left to
         * itself, a rank of Open MPI would go on as a job of one. */
        bool may_have_knocked = !host.spoke && rank->stage == STAGE__BEFORE_INIT;
        if (!rank->exited && (rank->stage == STAGE__IN_PMIX || may_have_knocked))
            return rank;
    }
    return NULL;
}

static void await_knock(void)
{
    port_open(PORT_PMIX, on_frame_without_helper);
    trigger_enable(host.knocked, true);
}

static void lose_helper(const char *reason)
{
    hmfree(host.unknown_again);
    FOR_EACH (job, local_jobs()) {
        struct rank *rank = rank_that_needs_helper(*job);
        if (rank)
            rank_report(rank, CAUSE__RUNTIME, STATUS_RUNTIME, reason);
        if ((*job)->known_to_pmix)
            hmputs(host.unknown_again, (__typeof__(*host.unknown_again)){(*job)->id});
    }
    for (int fd; !host.spoke && (fd = accept4(host.socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        close(fd);
    await_knock();
}

/* What the helper or the dynamic loader has written last. */
static void explain_no_start(struct error *error)
{
    char text[4096];
    ssize_t length = read(host.stderr_pipe[0], text, sizeof text - 1);
    text[MAX(length, 0)] = '\0';
    const char *last = "set BROOD_DEBUG=1 to see why";
    for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest));)
        last = text_starts_with(line, "brood: ") ? line + strlen("brood: ") : line;
    error_set(error, STATUS_RUNTIME, "the PMIx helper, brood-pmix, did not start: %s%s", last,
              strstr(last, "shared libraries") || strstr(last, "undefined symbol")
                  ? "; install what brood was built with on this host, or build it again"
                  : "");
}

static void on_helper_closed(void *context, const char *reason)
{
    if (!host.link)
        return;
    link_destroy(host.link);
    host.link = NULL;
    port_close(PORT_PMIX);
    struct error error = {STATUS_RUNTIME, "lost its PMIx helper, brood-pmix"};
    if (!host.spoke)
        explain_no_start(&error);
    if (host.left)
        host.left();
    else
        lose_helper(error.text);
}

static void on_helper_frame(void *context, struct frame *frame)
{
    host.spoke = true;
    router_forward_from(PORT_PMIX, frame);
}

/* The end of its link tells all, and sooner. */
static void on_helper_exit(void *context, int wait_status)
{
}

/* The pipe is read only if the helper does not start. Once it is full, the rest is dropped. */
static int stderr_for_helper(void)
{
    fd_close(&host.stderr_pipe[0]);
    fd_close(&host.stderr_pipe[1]);
    if (getenv("BROOD_DEBUG"))
        return STDERR_FILENO;
    return pipe2(host.stderr_pipe, O_CLOEXEC | O_NONBLOCK) == 0 ? host.stderr_pipe[1] : null_fd();
}

static bool start_process(int link_fd, struct error *error)
{
    static const uint32_t no_job = NO_JOB;
    static char **env;
    if (!env)
        env = pmix_helper_env(&host.arena);
    struct child_plan plan = {.env = env, .job = &no_job, .death_signal = SIGKILL};
    child_plan_fd(&plan, stderr_for_helper(), STDERR_FILENO);
    return helper_start("brood-pmix", plan, link_fd, host.socket, on_helper_exit, NULL, error) > 0;
}

static bool no_job_wants_fabric(void)
{
    FOR_EACH (job, local_jobs())
        if (!(*job)->context->no_fabric)
            return false;
    return !*self.dvm->name && arrlen(local_jobs());
}

static void send_setup(void)
{
    PmixSetup *setup =
        PB(pmix_setup, .unique = self.dvm->unique, .daemon = self.daemon, .host = (char *)self.host,
           .server_nspace = host.server_nspace, .folder = (char *)scratch_folder(),
           .shm_folder = (char *)scratch_shm_folder(), .no_fabric = no_job_wants_fabric(),
           .env = environ);
    while (environ[setup->n_env])
        setup->n_env++;
    post(PORT_NODE, my_port(PORT_PMIX), setup);
}

static void start_helper(void *context)
{
    static const struct link_handlers handlers = {on_helper_frame, on_helper_closed};
    int ends[2] = {-1, -1};
    struct error error;
    bool started = (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ||
                    FAIL(&error, STATUS_RUNTIME, "%m")) &&
                   scratch_create(&error) && start_process(ends[1], &error);
    fd_close(&ends[1]);
    host.spoke = false;
    if (!started) {
        fd_close(&ends[0]);
        error_prefix(&error, "cannot start the PMIx helper");
        lose_helper(error.text);
        return;
    }
    trigger_enable(host.knocked, false);
    host.link = link_create(stream_from_fds(ends[0], ends[0]), &handlers, NULL);
    port_open_link(PORT_PMIX, host.link);
    send_setup();
}

static void on_frame_without_helper(struct frame *frame)
{
    if (frame->envelope->body_case == ENVELOPE__BODY_FORGET)
        job_folders_remove(scratch_folder(), scratch_shm_folder(), frame->envelope->forget->job);
    if (frame->envelope->body_case != ENVELOPE__BODY_MODEX || host.left)
        return;
    start_helper(NULL);
    if (host.link)
        link_send(host.link, &frame->letter);
    else
        refuse(frame, STATUS_RUNTIME, "no PMIx helper runs on %s", self.host);
}

void pmix_host_introduce_jobs(const struct frame *knock)
{
    struct arena arena = {0};
    FOR_EACH (entry, local_jobs()) {
        struct local_job *job = *entry;
        if (job->known_to_pmix && !hmdel(host.unknown_again, job->id))
            continue;
        job->known_to_pmix = true;
        LocalJob *local = PB(local_job, .launch = launch_without_environment(&arena, job->launch),
                             .oversubscribed = job->oversubscribed);
        for (uint32_t i = 0; job->binding && i < job->count; i++)
            PB_APPEND(&arena, local, cpus, (char *)binding_cpus(job->binding, i));
        post(PORT_NODE, my_port(PORT_PMIX), local);
    }
    arena_clear(&arena);
    answer_ok(knock);
}

void pmix_host_leave(void (*left)(void))
{
    host.left = left;
    trigger_enable(host.knocked, false);
    if (host.link)
        post(PORT_NODE, my_port(PORT_PMIX), PB(shutdown));
    else
        left();
}

static char *rendezvous_path(const char *host_name, const char *server)
{
    return arena_printf(&host.arena, "%s/pmix.%s.tool.%s", scratch_folder(), host_name, server);
}

/* The files by which PMIx_tool_init() finds a server, given its namespace, its process or nothing.
 * The keeper's process id works too, since that of a private DVM is the `brood run`. */
static bool write_rendezvous(struct error *error)
{
    if (!scratch_create(error))
        return false;
    const char *name =
        self.dvm->simulated && self.daemon != HEAD_DAEMON ? self.host : host_name_of_machine();
    const char *path = rendezvous_path(name, host.server_nspace);
    const char *text =
        arena_printf(&host.arena, "%s\n%s\n%d\n%u:%u\n%lld\n", host.uri, BROOD_PMIX_VERSION,
                     getpid(), geteuid(), getegid(), (long long)time(NULL));
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool written = (fd >= 0 && fd_write_all(fd, text, strlen(text))) ||
                   FAIL(error, STATUS_RUNTIME, "cannot write %s: %m", path);
    fd_close(&fd);
    link(path, rendezvous_path(name, arena_printf(&host.arena, "%d", getpid())));
    link(path, rendezvous_path(name, arena_printf(&host.arena, "%d", getppid())));
    return written;
}

/* The job can do without, and a tool will say that it finds no server. */
static void try_rendezvous(void)
{
    struct error ignored;
    write_rendezvous(&ignored);
}

static void on_still_running(void *context)
{
    /* The loop's clock moves in steps that are longer than the delay. */
    if (clock_ms() - host.opened_ms > RENDEZVOUS_DELAY_MS)
        try_rendezvous();
    else
        trigger_after(host.still_running, RENDEZVOUS_DELAY_MS);
}

static bool offer_to_tools(struct error *error)
{
    if (*self.dvm->name)
        return write_rendezvous(error);
    if (self.daemon != HEAD_DAEMON) {
        try_rendezvous();
        return true;
    }
    /* The head waits: on one host, a short job is over before any tool could start. */
    host.opened_ms = clock_ms();
    host.still_running = trigger_timer(on_still_running, NULL);
    trigger_after(host.still_running, RENDEZVOUS_DELAY_MS);
    return true;
}

bool pmix_host_open(struct error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    daemon_env_init();
    host.socket = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (host.socket < 0 || bind(host.socket, (struct sockaddr *)&address, size) < 0 ||
        listen(host.socket, SOMAXCONN) < 0 ||
        getsockname(host.socket, (struct sockaddr *)&address, &size) < 0)
        return FAIL(error, STATUS_RUNTIME, "cannot open a port for PMIx on 127.0.0.1: %m");
    host.server_nspace = namespace_format(&host.arena, self.dvm->unique, 0);
    host.uri = arena_printf(&host.arena, "%s.%u;tcp4://127.0.0.1:%u", host.server_nspace,
                            self.daemon, ntohs(address.sin_port));
    host.knocked = trigger_on_fd(host.socket, EV_READ, start_helper, NULL);
    await_knock();
    return offer_to_tools(error);
}
