/* `start`, `stop` and `kill`. */
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "client/choose.h"
#include "client/commands.h"
#include "client/session.h"

enum {
    RIVAL_LOOKS = 25,
    RIVAL_REST_US = 20 * 1000,
};

/* Two that were started at once from different hosts may each see the other. The later in order
 * gives way, and the earlier waits a while for that: the other may not have seen it. */
static bool check_name(const char *name, const char *own_unique, struct error *error)
{
    struct rivals rivals = find_rivals(name, own_unique);
    for (int look = 0; look < RIVAL_LOOKS && rivals.after && !rivals.before; look++) {
        usleep(RIVAL_REST_US);
        rivals = find_rivals(name, own_unique);
    }
    return !(rivals.before || rivals.after) ||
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
    const Envelope *answer = session_ask(HEAD, PB(list_hosts), &error);
    if (!answer || !check_name(name, answer->host_list->unique, &error)) {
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
    const Envelope *answer = session_join(invocation->dvm_name, false, &error)
                                 ? session_ask(HEAD, PB(stop, .force = invocation->force), &error)
                                 : NULL;
    if (!answer)
        return error_report(&error);
    if (*answer->reply->text)
        say("%s", answer->reply->text);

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
