/* `start`, `stop` and `kill`, and the hidden `daemon`. */
#include <stdio.h>

#include "base/text.h"
#include "client/choose.h"
#include "client/commands.h"
#include "client/session.h"
#include "daemon/daemon.h"

static bool check_name(const char *name, size_t own, struct error *error)
{
    return count_dvms_named(name) <= own ||
           FAIL(error, STATUS_RUNTIME,
                "a DVM named %s runs on this host already; stop it, or choose another --name",
                name);
}

int command_start(struct invocation *invocation)
{
    const char *name = invocation->dvm->name;
    struct error error;
    if (!check_name(name, 0, &error))
        return error_report(&error);
    session_create(invocation->dvm);
    const Envelope *answer = session_ask(HEAD, PB(list_hosts), &error);
    /* Another may have been started at the same moment. */
    if (!answer || !check_name(name, 1, &error)) {
        session_dismiss();
        return error_report(&error);
    }
    const HostList *list = answer->host_list;
    uint64_t slots = 0;
    for (size_t i = 0; i < list->n_hosts; i++)
        slots += list->hosts[i]->slots;
    printf("DVM %s is ready: %zu host%s, %llu slot%s\n", name, list->n_hosts,
           text_plural(list->n_hosts), (unsigned long long)slots, text_plural(slots));
    return 0;
}

int command_stop(struct invocation *invocation)
{
    struct error error;
    if (!session_join(invocation->dvm_name, false, &error) ||
        !session_ask(HEAD, PB(stop, .force = invocation->force), &error))
        return error_report(&error);
    session_dismiss();
    return 0;
}

int command_kill(struct invocation *invocation)
{
    struct error error;
    uint32_t *jobs;
    if (!session_join_for_jobs(invocation, false, &jobs, &error))
        return error_report(&error);
    int status = 0;
    for (size_t i = 0; i < invocation->operand_count; i++)
        if (!session_ask(HEAD, PB(kill, .job = jobs[i], .signal = (uint32_t)invocation->signal),
                         &error))
            status = error_report(&error);
    return status;
}

int command_daemon(void)
{
    daemon_join();
}
