/* Makes a new DVM by forking its head. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/blob_pool.h"
#include "base/install.h"
#include "base/random.h"
#include "base/text.h"
#include "daemon/clients.h"
#include "daemon/daemon.h"
#include "daemon/serve.h"
#include "formats/own_names.h"
#include "head/head.h"
#include "process/child.h"
#include "process/keeper.h"
#include "tree/direct.h"
#include "tree/self.h"

static const Dvm *describe_dvm(const DvmSpec *spec)
{
    static char unique[] = "brood-XXXXXXXXXXXX", secret[SECRET_SIZE];
    static char transport_key[] = "0123456789abcdef-0123456789abcdef";
    static Dvm dvm;
    size_t stem = strlen("brood-");
    random_hex(unique + stem, sizeof unique - stem);
    random_hex(secret, sizeof secret);
    random_hex(transport_key, sizeof transport_key);
    transport_key[16] = '-';
    dvm = *PB(dvm, .unique = unique, .name = spec->name ? spec->name : "", .secret = secret,
              .transport_key = transport_key, .rsh = spec->rsh, .n_rsh = spec->n_rsh,
              .simulated = spec->simulated, .start_timeout_ms = spec->start_timeout_ms,
              .link_timeout_ms = spec->link_timeout_ms, .program = (char *)install_program(),
              .interface = spec->interface);
    return &dvm;
}

static void on_creator_gone(void)
{
    if (!*self.dvm->name || !head_is_ready())
        serve_leave();
}

static void silence(int fd)
{
    dup2(null_fd(), fd);
}

static _Noreturn void be_head(const DvmSpec *spec, int creator)
{
    struct error error;
    serve_prepare();
    own_names_load();
    self.dvm = describe_dvm(spec);
    self.host = head_host_name(spec);
    clients_add(stream_with_pool(creator), on_creator_gone);
    if (!serve_open(&error))
        serve_fail(&error);
    /* Whoever reads the command's output must see its end when the command ends. */
    silence(STDIN_FILENO);
    silence(STDOUT_FILENO);
    if (*self.dvm->name && !getenv("BROOD_DEBUG"))
        silence(STDERR_FILENO);
    head_init(spec);
    serve_until_end();
}

/* A persistent DVM holds nothing open that the command was given. */
static _Noreturn void be_persistent(const DvmSpec *spec, int creator)
{
    enum {
        CREATOR_FD = 3
    };
    setsid();
    if (fork() != 0)
        _exit(0);
    if (creator != CREATOR_FD)
        dup3(creator, CREATOR_FD, O_CLOEXEC);
    closefrom(CREATOR_FD + 1);
    pid_t head = keeper_fork();
    if (head == 0)
        be_head(spec, CREATOR_FD);
    closefrom(0);
    keeper_stand_by(head);
}

int daemon_start_head(const DvmSpec *spec, pid_t *head)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        die("cannot make a socket: %m");
    bool persistent = text_given(spec->name);
    if (!persistent)
        blob_pool_create();
    pid_t pid = persistent ? fork() : keeper_fork();
    if (pid < 0)
        die("cannot start a daemon: %m");
    if (pid == 0) {
        close(ends[0]);
        if (persistent)
            be_persistent(spec, ends[1]);
        be_head(spec, ends[1]);
    }
    close(ends[1]);
    if (persistent)
        waitpid(pid, NULL, 0);
    *head = persistent ? 0 : pid;
    return ends[0];
}
