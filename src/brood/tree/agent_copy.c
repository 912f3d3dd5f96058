/* Copies a portable build to the hosts that lack it.
 *
 * The launch agent runs agent_copy.sh in place of brood. That starts brood at once if the host has
 * this build, at the same path or in its cache. Otherwise it prints REQUEST on stderr and waits,
 * leaving stdin to the daemon. A second run of the agent then takes the files there, where the same
 * script checks them against the build's id. Requests that come meanwhile share the next such run.
 */
#include <signal.h>
#include <string.h>
#include <sys/utsname.h>

#include "agent_copy_script.h"
#include "base/containers.h"
#include "base/files.h"
#include "base/install.h"
#include "base/text.h"
#include "tree/agent.h"

/* Followed by Slurm's name for the host, if it has one. */
#define REQUEST "brood-needs-copy "

struct copy {
    struct arena arena;
    Agent kind;
    char *program;
    struct agent_request request;
    struct agent_process *waiting; /* NULL once it is destroyed */
    struct agent_process *sender;
    const StartDaemon **asking;
    bool failed;
};

/* `arguments` ends with NULL. */
static char **remote_command(struct arena *arena, char *program, char *const *arguments)
{
    struct utsname host;
    uname(&host);
    char *start[] = {"/bin/sh",
                     "-c",
                     AGENT_COPY_SCRIPT,
                     program,
                     (char *)install_build_id(),
                     arena_strdup(arena, host.machine)};
    size_t count = text_count_words(arguments);
    char **command = ARENA_ARRAY(arena, char *, COUNT_OF(start) + count + 1);
    memcpy(mempcpy(command, start, sizeof start), arguments, count * sizeof *arguments);
    return command;
}

static void free_if_unused(struct copy *copy)
{
    if (copy->waiting || copy->sender)
        return;
    arrfree(copy->asking);
    arena_clear(&copy->arena);
    free(copy);
}

static void give_up(struct copy *copy, const char *reason)
{
    char *text = xprintf("\ncannot copy %s there%s\n", copy->program, reason);
    copy->failed = true;
    agent_process_add_output(copy->waiting, text, strlen(text));
    agent_process_stop(copy->waiting, SIGTERM);
    free(text);
}

static void send_if_asked(struct copy *copy);

static void on_sender_ended(void *context)
{
    struct copy *copy = context;
    if (copy->waiting && !agent_process_succeeded(copy->sender)) {
        char *reason = NULL;
        agent_process_describe(copy->sender, &reason);
        give_up(copy, reason);
        arrfree(reason);
    }
    agent_process_destroy(copy->sender);
    copy->sender = NULL;
    send_if_asked(copy);
    free_if_unused(copy);
}

static void send_if_asked(struct copy *copy)
{
    static char feed[] = "tar -C \"${0%/bin/*}\" -cf - bin/brood libexec/brood | \"$@\" >&2";
    if (!copy->waiting || copy->failed || copy->sender || !arrlen(copy->asking))
        return;
    struct agent_request request = copy->request;
    request.hosts = copy->asking;
    request.host_count = arrlenu(copy->asking);
    request.command = remote_command(&copy->arena, copy->program, (char *[]){NULL});
    struct agent_plan plan = {.name = request.own.items[0], .dies_with_us = true};
    agent_add_all(&plan, (char *[]){"/bin/sh", "-c", feed, (char *)install_program(), NULL});
    agent_of(copy->kind)->plan(&copy->arena, &request, &plan);
    agent_add(&plan, NULL);
    int input, output;
    struct error error;
    copy->sender = agent_process_start(&plan, &input, &output, on_sender_ended, copy, &error);
    if (!copy->sender)
        give_up(copy, arena_printf(&copy->arena, ": %s", error.text));
    fd_close(&input);
    fd_close(&output);
    arrfree(plan.argv);
    arrfree(copy->asking);
}

static void take_request(struct copy *copy, const char *name)
{
    const struct agent_request *all = &copy->request;
    for (size_t i = 0; i < all->host_count; i++)
        if (all->host_count == 1 || text_equal(all->hosts[i]->allocated->name, name))
            arrput(copy->asking, all->hosts[i]);
}

/* Takes the requests out, so that they are no part of a later message. */
static void on_output(void *context, char **output)
{
    char *start, *end;
    while (*output && (start = memmem(*output, arrlenu(*output), REQUEST, strlen(REQUEST))) &&
           (end = memchr(start, '\n', (size_t)(*output + arrlen(*output) - start)))) {
        *end = '\0';
        take_request(context, start + strlen(REQUEST));
        arrdeln(*output, (size_t)(start - *output), (size_t)(end + 1 - start));
    }
    send_if_asked(context);
}

static void on_destroyed(void *context)
{
    struct copy *copy = context;
    copy->waiting = NULL;
    /* The script stops waiting before the sender has quite ended, which is then left to finish. */
    if (copy->sender)
        agent_process_stop(copy->sender, 0);
    free_if_unused(copy);
}

static struct agent_request keep_request(struct arena *arena, const struct agent_request *request)
{
    struct words own = {text_copy_words(arena, request->own.items, request->own.count),
                        request->own.count};
    const StartDaemon **hosts = ARENA_ARRAY(arena, const StartDaemon *, request->host_count);
    for (size_t i = 0; i < request->host_count; i++)
        hosts[i] = PB_COPY(arena, request->hosts[i]);
    return (struct agent_request){own, hosts, request->host_count};
}

char **agent_copy_command(struct arena *arena, char *const *command)
{
    return remote_command(arena, command[0], command + 1);
}

void agent_copy_on_request(struct agent_process *process, Agent kind,
                           const struct agent_request *request)
{
    struct copy *copy = NEW(struct copy);
    copy->kind = kind;
    copy->waiting = process;
    copy->program = arena_strdup(&copy->arena, request->command[0]);
    copy->request = keep_request(&copy->arena, request);
    agent_process_listen(process, (struct agent_listener){on_output, on_destroyed, copy});
}
