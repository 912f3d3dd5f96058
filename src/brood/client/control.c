/* `start`, `stop` and `kill`. */
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "client/choose.h"
#include "client/commands.h"
#include "client/session.h"

enum {
    NAME_CHECKS = 25,
    NAME_CHECK_US = 20 * 1000,
};

/* Two DVMs of one name that start at once on different hosts may see each other. The one with the
 * higher UNIQUE stops. The other waits only a while for that, since it may not have been seen. */
static bool check_name(const char *name, const char *own_unique, struct error *error)
{
    struct same_name same_name = find_same_name(name, own_unique);
    for (int check = 0; check < NAME_CHECKS && same_name.after && !same_name.before; check++) {
        usleep(NAME_CHECK_US);
        same_name = find_same_name(name, own_unique);
    }
    return !(same_name.before || same_name.after) ||
           FAIL(error, STATUS_RUNTIME,
                "a DVM named %s runs on this host already; stop it, or choose another --name",
                name);
}

int command_start(struct invocation *invocation)
{
    const char *name = invocation->dvm->name;
    struct error error;
    control_socket_lock_name(name);
    if (!check_name(name, NULL, &error))
        return error_report(&error);
    session_create(invocation->dvm);
    if (invocation->verbose)
        session_trace();
    const Envelope *reply = session_call(HEAD, PB(list_hosts), &error);
    if (!reply || !check_name(name, reply->host_list->unique, &error)) {
        session_stop_dvm();
        return error_report(&error);
    }
    const HostList *list = reply->host_list;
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
    const Envelope *reply = session_join(invocation->dvm_name, false, &error)
                                ? session_call(HEAD, PB(stop, .force = invocation->force), &error)
                                : NULL;
    if (!reply)
        return error_report(&error);
    if (*reply->reply->text)
        say("%s", reply->reply->text);

    session_stop_dvm();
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
        if (!session_call(HEAD, PB(kill, .job = jobs[i], .signal = (uint32_t)invocation->signal),
                          &error))
            status = error_report(&error);
    return status;
}
