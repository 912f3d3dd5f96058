/* brood-check-pmi: a rank for `brood doctor`. It meets its peers as MPICH's MPI_Init does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static FILE *server;

/* The reply lasts until the next one. */
static PRINTF(1, 2) const char *ask(const char *format, ...)
{
    static char reply[1024];
    char *request = XPRINTF_REST(format);
    if (dprintf(fileno(server), "%s\n", request) < 0 || !fgets(reply, sizeof reply, server))
        die("PMI gives no answer to %s", request);
    reply[strcspn(reply, "\n")] = '\0';
    if (strstr(reply, " rc=") && !strstr(reply, " rc=0"))
        die("PMI answers %s with %s", request, reply);
    free(request);
    return reply;
}

int main(void)
{
    const char *fd = getenv("PMI_FD"), *rank = getenv("PMI_RANK");
    server = fd && rank ? fdopen((int)strtol(fd, NULL, 10), "r") : NULL;
    if (!server)
        die("a rank gets no PMI socket");
    ask("cmd=init pmi_version=1 pmi_subversion=1");
    char store[256];
    const char *named = strstr(ask("cmd=get_my_kvsname"), "kvsname=");
    if (!named || sscanf(named, "%255s", store) != 1)
        die("PMI names no store");
    ask("cmd=put %s key=check%s value=here", store, rank);
    ask("cmd=barrier_in");
    if (!strstr(ask("cmd=get %s key=check0", store), "value=here"))
        die("PMI has lost a key");
    ask("cmd=finalize");
    return 0;
}
