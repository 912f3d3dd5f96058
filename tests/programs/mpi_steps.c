/*
 * An MPI program that takes its behaviour from its arguments, so that a test can spell out a whole
 * family. Each argument is a step, [RANK:]VERB[=VALUE], done in order; `verbs` below lists them.
 *
 *     mpi_steps init key=host=node2 app=2 [ mpi_steps init talk finalize ] spawn talk finalize
 *
 * A link is an intercommunicator: to the parent, to a child, or made by connect or accept.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi_common.h"

enum {
    MOST = 16
};

static char **next_word;
static MPI_Comm links[MOST];
static int link_count;
static char port[MPI_MAX_PORT_NAME];

/* What the next spawn will start. */
static struct {
    int size;
    char *commands[MOST];
    char **arguments[MOST];
    int counts[MOST];
    MPI_Info infos[MOST];
} request;

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

/* Cuts NAME=VALUE in two, and returns VALUE. */
static char *split(char *text)
{
    char *end = strchrnul(text, '=');
    if (*end)
        *end++ = '\0';
    return end;
}

/* Also known before MPI_Init. */
static int own_rank(void)
{
    const char *rank = getenv("PMI_RANK");
    if (!rank)
        rank = getenv("PMIX_RANK");
    return rank ? number(rank) : 0;
}

static void do_init(char *unused)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_get_parent(&links[0]);
    link_count = links[0] != MPI_COMM_NULL;
    for (int i = 0; i < MOST; i++)
        request.infos[i] = MPI_INFO_NULL;
}

static void do_finalize(char *unused)
{
    MPI_Finalize();
}

static void do_barrier(char *unused)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void do_abort(char *code)
{
    MPI_Abort(MPI_COMM_WORLD, number(code));
}

static void do_exit(char *code)
{
    exit(number(code));
}

static void do_raise(char *signal_number)
{
    raise(number(signal_number));
}

static void do_say(char *text)
{
    puts(text);
}

static void do_warn(char *text)
{
    fprintf(stderr, "%s\n", text);
}

static void do_report(char *name)
{
    int rank, size;
    char folder[4096];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("name=%s rank=%d size=%d host=%s app=%d universe=%d folder=%s\n", name, rank, size,
           host_name(), world_attribute(MPI_APPNUM), world_attribute(MPI_UNIVERSE_SIZE),
           getcwd(folder, sizeof folder));
}

static void do_getenv(char *name)
{
    const char *value = getenv(name);
    printf("%s=%s\n", name, value ? value : "(unset)");
}

static void do_setenv(char *setting)
{
    const char *value = split(setting);
    setenv(setting, value, 1);
}

static void do_touch(char *path)
{
    close(creat(path, 0644));
}

/* Keeps the library going meanwhile: it may still hold a message that a peer waits for. */
static void do_await(char *path)
{
    int started, finished, unused;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    while (access(path, F_OK) != 0) {
        if (started && !finished)
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &unused, MPI_STATUS_IGNORE);
        usleep(2000);
    }
}

static void do_key(char *setting)
{
    MPI_Info *info = &request.infos[request.size];
    const char *value = split(setting);
    if (*info == MPI_INFO_NULL)
        MPI_Info_create(info);
    MPI_Info_set(*info, setting, value);
}

static void do_app(char *count)
{
    request.counts[request.size] = number(count);
    request.commands[request.size] = next_word[1];
    request.arguments[request.size++] = next_word + 2;
    int depth = 0;
    do {
        depth += !strcmp(*next_word, "[") - !strcmp(*next_word, "]");
        next_word++;
    } while (depth > 0);
    next_word[-1] = NULL;
}

static void do_spawn(char *who)
{
    MPI_Comm parents = strcmp(who, "alone") ? MPI_COMM_WORLD : MPI_COMM_SELF;
    MPI_Comm *children = &links[link_count];
    MPI_Comm_set_errhandler(parents, MPI_ERRORS_RETURN);
    int error = request.size == 1
                    ? MPI_Comm_spawn(request.commands[0], request.arguments[0], request.counts[0],
                                     request.infos[0], 0, parents, children, MPI_ERRCODES_IGNORE)
                    : MPI_Comm_spawn_multiple(request.size, request.commands, request.arguments,
                                              request.counts, request.infos, 0, parents, children,
                                              MPI_ERRCODES_IGNORE);
    MPI_Comm_set_errhandler(parents, MPI_ERRORS_ARE_FATAL);
    if (error == MPI_SUCCESS)
        link_count++;
    else
        puts("spawn failed");
    while (request.size > 0)
        if (request.infos[--request.size] != MPI_INFO_NULL)
            MPI_Info_free(&request.infos[request.size]);
}

static void do_soft_spawn(char *unused)
{
    int codes[64], started, left_out = 0;
    MPI_Comm *children = &links[link_count++];
    MPI_Comm_spawn(request.commands[0], request.arguments[0], request.counts[0], request.infos[0],
                   0, MPI_COMM_WORLD, children, codes);
    MPI_Comm_remote_size(*children, &started);
    for (int i = 0; i < request.counts[0]; i++)
        left_out += codes[i] != MPI_SUCCESS;
    printf("%d started, %d left out\n", started, left_out);
    MPI_Info_free(&request.infos[--request.size]);
}

static void do_talk(char *name)
{
    int one = 1, others = 0;
    MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, links[link_count - 1]);
    if (*name)
        printf("%s heard %d\n", name, others);
}

static void do_merge(char *unused)
{
    MPI_Intercomm_merge(links[link_count - 1], 0, &links[link_count]);
    link_count++;
}

static void do_disconnect(char *unused)
{
    MPI_Comm_disconnect(&links[--link_count]);
}

static void do_publish(char *service)
{
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name(service, MPI_INFO_NULL, port);
}

static void do_unpublish(char *service)
{
    MPI_Unpublish_name(service, MPI_INFO_NULL, port);
}

static void do_lookup(char *service)
{
    /* Versions of the standard differ on whose handler this error calls. */
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int error = MPI_Lookup_name(service, MPI_INFO_NULL, port);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    printf("%s %s\n", service, error == MPI_SUCCESS ? "found" : "not found");
}

static void do_accept(char *unused)
{
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &links[link_count++]);
}

static void do_connect(char *unused)
{
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &links[link_count++]);
}

static const struct verb {
    const char *name;
    void (*act)(char *value);
} verbs[] = {
    {"init", do_init},
    {"finalize", do_finalize},
    {"barrier", do_barrier},
    {"abort", do_abort},           /* =CODE */
    {"exit", do_exit},             /* =CODE */
    {"raise", do_raise},           /* =SIGNAL */
    {"say", do_say},               /* =TEXT, on stdout */
    {"warn", do_warn},             /* =TEXT, on stderr */
    {"report", do_report},         /* =NAME: prints rank, host and more */
    {"getenv", do_getenv},         /* =NAME: prints it */
    {"setenv", do_setenv},         /* =NAME=VALUE */
    {"touch", do_touch},           /* =FILE */
    {"await", do_await},           /* =FILE */
    {"key", do_key},               /* =KEY=VALUE, for the next app */
    {"app", do_app},               /* =COUNT [ COMMAND... ], for the next spawn */
    {"spawn", do_spawn},           /* by the whole world, or =alone */
    {"soft-spawn", do_soft_spawn}, /* of one app; prints how many ranks it has got */
    {"talk", do_talk},   /* a collective on the newest link; =NAME prints how many answered */
    {"merge", do_merge}, /* the newest link into an intracommunicator, which is a link too */
    {"disconnect", do_disconnect}, /* the newest link */
    {"publish", do_publish},       /* =SERVICE, with a new port */
    {"unpublish", do_unpublish},   /* =SERVICE */
    {"lookup", do_lookup},         /* =SERVICE: prints whether it has a port */
    {"accept", do_accept},
    {"connect", do_connect},
};

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++)
        if (!strcmp(verbs[i].name, name))
            return &verbs[i];
    fprintf(stderr, "mpi_steps: no such step: %s\n", name);
    exit(2);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (next_word = argv + 1; *next_word;) {
        char *step = *next_word++, *end;
        long rank = strtol(step, &end, 10);
        if (end > step) {
            if (rank != own_rank())
                continue;
            step = end + 1;
        }
        char *value = split(step);
        find_verb(step)->act(value);
    }
    return 0;
}
