/* Serves an MPICH program that was started without a launcher and now needs one. It has run
 * `mpiexec -pmi_args PORT ...`, and becomes the one rank of a private DVM's first job. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "client/commands.h"
#include "link/peer.h"

/* The program accepts anybody, so at least we make sure that it is the user's own. */
static bool greet(int fd, uint16_t port, struct error *error)
{
    static const char hello[] = "cmd=singinit authtype=none\n";
    static const char welcome[] = "cmd=singinit_info versionok=yes stdio=no kvsname=singleton\n";
    struct sockaddr_in program = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (connect(fd, (struct sockaddr *)&program, sizeof program) < 0 ||
        !fd_write_all(fd, hello, strlen(hello)))
        return FAIL(error, STATUS_RUNTIME, "cannot reach the program on port %u: %m", port);
    char byte = 0;
    while (byte != '\n' && read(fd, &byte, 1) == 1)
        ;
    if (byte != '\n' || !peer_is_own_user(fd) || !fd_write_all(fd, welcome, strlen(welcome)))
        return FAIL(error, STATUS_RUNTIME, "no program of yours answers on port %u", port);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return true;
}

int command_singleton(struct invocation *invocation, uint16_t port)
{
    struct error error;
    /* The program has closed our stdin, and its socket must not take that place. */
    if (!freopen("/dev/null", "r", stdin))
        die("/dev/null: %m");
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (!greet(fd, port, &error))
        return error_report(&error);
    invocation->dvm_name = NULL;
    invocation->job->adopted_fd = fd;
    /* The program's own host has to be the head's, where the descriptor is. */
    App *app = invocation->job->apps[0];
    HostSlots *here = PB(host_slots, .name = "localhost");
    app->hosts = &here;
    app->n_hosts = 1;
    return command_run(invocation);
}
