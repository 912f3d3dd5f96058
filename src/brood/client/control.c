/* `start`, `stop` and `kill`. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "client/choose.h"
#include "client/commands.h"
#include "client/session.h"

int command_start(struct invocation *invocation)
{
    const char *name = invocation->dvm->name;
    struct error error;
    control_socket_lock_name(name);
    if (!check_name_is_free(name, NULL, &error))
        return error_report(&error);
    session_create(invocation->dvm);
    if (invocation->flags.verbose)
        session_trace();
    const Envelope *reply = session_call(HEAD, PB(list_hosts), &error);
    if (!reply || !check_name_is_free(name, reply->host_list->unique, &error)) {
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
    const Envelope *reply =
        session_join(invocation->dvm_name, false, &error)
            ? session_call(HEAD, PB(stop, .force = invocation->flags.force), &error)
            : NULL;
    if (!reply)
        return error_report(&error);
    if (*reply->reply->text)
        say("%s", reply->reply->text);

    session_stop_dvm();
    return 0;
}

/* Cuts .RANK off an operand. Without one, it returns EVERY_RANK. */
static uint32_t take_rank(char *operand)
{
    char *dot = strrchr(operand, '.');
    uint32_t rank;
    if (!dot || !text_to_number(dot + 1, EVERY_RANK - 1, &rank))
        return EVERY_RANK;
    *dot = '\0';
    return rank;
}

int command_kill(struct invocation *invocation)
{
    struct error error;
    uint32_t *jobs, *ranks = ARENA_ARRAY(&invocation->arena, uint32_t, invocation->operand_count);
    /* A whole private job is ended through its own command, or with --dvm. */
    bool only_ranks = true;
    for (size_t i = 0; i < invocation->operand_count; i++) {
        ranks[i] = take_rank(invocation->operands[i]);
        only_ranks &= ranks[i] != EVERY_RANK;
    }
    if (!session_join_for_jobs(invocation, only_ranks, &jobs, &error))
        return error_report(&error);
    uint32_t signal = (uint32_t)invocation->flags.signal;
    int status = 0;
    for (size_t i = 0; i < invocation->operand_count; i++) {
        const void *whole = PB(kill, .job = jobs[i], .signal = signal);
        const void *one = PB(signal_rank, .job = jobs[i], .rank = ranks[i], .signal = signal);
        if (!session_call(HEAD, ranks[i] == EVERY_RANK ? whole : one, &error))
            status = error_report(&error);
    }
    return status;
}
