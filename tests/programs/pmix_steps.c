/* A PMIx client or tool that does what its arguments say, step by step: see STEPS at the end.
 * It prints what it learns, and "STEP failed: ERROR" for a call that fails, and then goes on.
 *
 * Processes are written as NAMESPACE or NAMESPACE/RANK, with commas between them. As a namespace,
 * `self`, `parent` and `child` (the last job spawned) stand for those, and `*` for all. */
#include <pmix.h>
#include <pmix_tool.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST = 16,
    USER_EVENT = PMIX_EXTERNAL_ERR_BASE - 7,
};

struct procs {
    pmix_proc_t items[MOST];
    size_t count;
};

static pmix_proc_t self;
static pmix_nspace_t child;
static bool is_tool;
static size_t last_pull;
static pmix_status_t outcome;
static sem_t completed, events;
static const char *stall_until;
static atomic_size_t bytes_pulled;

static bool same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static pmix_proc_t parse_proc(char *text)
{
    const char *name = strsep(&text, "/");
    pmix_value_t *parent;
    pmix_proc_t proc;
    PMIX_LOAD_PROCID(&proc, self.nspace, PMIX_RANK_WILDCARD);
    if (same(name, "parent") && PMIx_Get(&proc, PMIX_PARENT_ID, NULL, 0, &parent) == PMIX_SUCCESS)
        name = parent->data.proc->nspace;
    name = same(name, "self") ? self.nspace : same(name, "child") ? child : name;
    PMIX_LOAD_PROCID(&proc, same(name, "*") ? "" : name,
                     text ? (pmix_rank_t)number(text) : PMIX_RANK_WILDCARD);
    return proc;
}

static struct procs parse_procs(char *text)
{
    struct procs procs = {0};
    while (text)
        procs.items[procs.count++] = parse_proc(strsep(&text, ","));
    return procs;
}

static pmix_info_t attribute(const char *key, const void *value, pmix_data_type_t type)
{
    pmix_info_t info = {0};
    PMIx_Info_load(&info, key, value, type);
    return info;
}

static pmix_info_t required(pmix_info_t info)
{
    info.flags |= PMIX_INFO_REQD;
    return info;
}

static void on_completed(pmix_status_t status, void *context)
{
    outcome = status;
    sem_post(&completed);
}

static void on_registered(pmix_status_t status, size_t reference, void *kept)
{
    if (kept)
        *(size_t *)kept = reference;
    on_completed(status, NULL);
}

static pmix_status_t completion(pmix_status_t started)
{
    if (started != PMIX_SUCCESS)
        return started;
    sem_wait(&completed);
    return outcome;
}

static void await_file(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(5000);
}

static pmix_status_t client(char **args)
{
    return PMIx_Init(&self, NULL, 0);
}

static pmix_status_t start_tool(pmix_info_t *choice)
{
    pmix_info_t infos[2] = {attribute(PMIX_IOF_LOCAL_OUTPUT, NULL, PMIX_BOOL)};
    if (choice)
        infos[1] = *choice;
    is_tool = true;
    return PMIx_tool_init(&self, infos, choice ? 2 : 1);
}

static pmix_status_t tool(char **args)
{
    return start_tool(NULL);
}

static pmix_status_t tool_of_pid(char **args)
{
    pmix_info_t choice = attribute(PMIX_SERVER_PIDINFO, &(pid_t){number(args[0])}, PMIX_PID);
    return start_tool(&choice);
}

static pmix_status_t tool_of_system(char **args)
{
    pmix_info_t choice = attribute(PMIX_CONNECT_TO_SYSTEM, &(bool){true}, PMIX_BOOL);
    return start_tool(&choice);
}

static pmix_status_t tool_of_uri(char **args)
{
    pmix_info_t choice = attribute(PMIX_SERVER_URI, args[0], PMIX_STRING);
    return start_tool(&choice);
}

/* A debugger that has no server until it has started a launcher. */
static pmix_status_t debugger(char **args)
{
    pmix_info_t infos[] = {attribute(PMIX_IOF_LOCAL_OUTPUT, NULL, PMIX_BOOL),
                           attribute(PMIX_TOOL_DO_NOT_CONNECT, NULL, PMIX_BOOL),
                           attribute(PMIX_LAUNCHER, NULL, PMIX_BOOL)};
    is_tool = true;
    return PMIx_tool_init(&self, infos, 3);
}

static pmix_status_t start_launcher(char **args)
{
    pmix_value_t *uri;
    pmix_status_t status = PMIx_Get(&self, "pmix.mysrvr.uri", NULL, 0, &uri);
    if (status != PMIX_SUCCESS)
        status = PMIx_Get(&self, PMIX_SERVER_URI, NULL, 0, &uri);
    char *env[2] = {NULL};
    if (status != PMIX_SUCCESS || asprintf(env, "PMIX_LAUNCHER_RNDZ_URI=%s", uri->data.string) < 0)
        return PMIX_ERROR;
    pmix_app_t app = {
        .cmd = "/bin/sh", .argv = (char *[]){"sh", "-c", args[1], NULL}, .env = env, .maxprocs = 1};
    pmix_info_t wish = attribute(args[0], NULL, PMIX_BOOL);
    pmix_info_t directives = attribute(PMIX_LAUNCH_DIRECTIVES,
                                       &(pmix_data_array_t){PMIX_INFO, 1, &wish}, PMIX_DATA_ARRAY);
    status = PMIx_Spawn(&directives, 1, &app, 1, child);
    pmix_proc_t launcher = parse_proc((char[]){"child/0"});
    pmix_info_t wait[] = {attribute(PMIX_WAIT_FOR_CONNECTION, NULL, PMIX_BOOL),
                          attribute(PMIX_TIMEOUT, &(int){20}, PMIX_INT)};
    return status == PMIX_SUCCESS ? PMIx_tool_set_server(&launcher, wait, 2) : status;
}

static pmix_status_t release(char **args)
{
    pmix_proc_t held = parse_proc(args[0]);
    pmix_info_t infos[] = {attribute(PMIX_EVENT_CUSTOM_RANGE, &held, PMIX_PROC),
                           attribute(PMIX_EVENT_NON_DEFAULT, NULL, PMIX_BOOL)};
    return completion(PMIx_Notify_event(PMIX_DEBUGGER_RELEASE, &self, PMIX_RANGE_CUSTOM, infos, 2,
                                        on_completed, NULL));
}

static pmix_status_t name(char **args)
{
    printf("name %s/%u\n", self.nspace, self.rank);
    return PMIX_SUCCESS;
}

static pmix_status_t shell(char **args)
{
    return system(args[0]) == 0 ? PMIX_SUCCESS : PMIX_ERROR; /* NOLINT(cert-env33-c) */
}

static pmix_status_t await(char **args)
{
    await_file(args[0]);
    return PMIX_SUCCESS;
}

static pmix_status_t echo(char **args)
{
    puts(args[0]);
    return PMIX_SUCCESS;
}

static pmix_status_t abort_job(char **args)
{
    return PMIx_Abort(number(args[0]), args[1], NULL, 0);
}

/* The first argument is KEY=VALUE,... with n, program, env and attributes' own keys. */
static pmix_status_t spawn(char **args)
{
    pmix_info_t infos[MOST];
    size_t count = 0;
    char *env[] = {NULL, NULL}, *daemon = NULL;
    pmix_app_t app = {.cmd = "sh", .argv = (char *[]){"sh", "-c", args[1], NULL}, .maxprocs = 1};
    for (char *rest = args[0], *value; (value = strsep(&rest, ",")) && *value;) {
        const char *key = strsep(&value, "=");
        if (same(key, "n"))
            app.maxprocs = number(value);
        else if (same(key, "program"))
            app.cmd = app.argv[0] = value;
        else if (same(key, "env"))
            (app.env = env)[0] = value;
        else if (same(key, "beside"))
            infos[count++] =
                attribute(PMIX_COLOCATE_PROCS,
                          &(pmix_data_array_t){PMIX_PROC, 1, (pmix_proc_t[]){parse_proc(value)}},
                          PMIX_DATA_ARRAY);
        else if (same(key, "daemon"))
            daemon = value;
        else if (same(key, "debug"))
            infos[count++] =
                attribute(PMIX_DEBUG_TARGET, (pmix_proc_t[]){parse_proc(value)}, PMIX_PROC);
        else if (same(key, PMIX_DEBUG_DAEMONS_PER_PROC) || same(key, PMIX_DEBUG_DAEMONS_PER_NODE))
            infos[count++] = attribute(key, &(uint16_t){(uint16_t)number(value)}, PMIX_UINT16);
        else if (same(key, "require"))
            infos[count++] = required(attribute(value, NULL, PMIX_BOOL));
        else if (same(value, "true") || same(value, "false"))
            infos[count++] = attribute(key, &(bool){same(value, "true")}, PMIX_BOOL);
        else
            infos[count++] = attribute(key, value, PMIX_STRING);
    }
    pmix_info_t mark = attribute(PMIX_DEBUGGER_DAEMONS, NULL, PMIX_BOOL);
    pmix_app_t apps[] = {
        app, {.cmd = daemon, .argv = (char *[]){daemon, NULL}, .info = &mark, .ninfo = 1}};
    return PMIx_Spawn(count ? infos : NULL, count, apps, daemon ? 2 : 1, child);
}

static void on_output(size_t pull, pmix_iof_channel_t channel, pmix_proc_t *source,
                      pmix_byte_object_t *bytes, pmix_info_t infos[], size_t count)
{
    const char *stream = channel == PMIX_FWD_STDOUT_CHANNEL   ? "out"
                         : channel == PMIX_FWD_STDERR_CHANNEL ? "err"
                                                              : "diag";
    if (stall_until && channel != PMIX_FWD_STDDIAG_CHANNEL) {
        await_file(stall_until);
        bytes_pulled += bytes->size;
        return;
    }
    char *text = strndup(bytes->bytes, bytes->size);
    for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest));)
        printf("got %s/%u %s %s\n", source->nspace, source->rank, stream, line);
    free(text);
}

static pmix_status_t pull(char **args)
{
    struct procs sources = parse_procs(args[0]);
    pmix_iof_channel_t channels = (strstr(args[1], "out") ? PMIX_FWD_STDOUT_CHANNEL : 0) |
                                  (strstr(args[1], "err") ? PMIX_FWD_STDERR_CHANNEL : 0);
    return completion(PMIx_IOF_pull(sources.items, sources.count, NULL, 0, channels, on_output,
                                    on_registered, &last_pull));
}

static pmix_status_t end_pull(char **args)
{
    return completion(PMIx_IOF_deregister(last_pull, NULL, 0, on_completed, NULL));
}

static pmix_status_t stall(char **args)
{
    stall_until = args[0];
    return PMIX_SUCCESS;
}

static pmix_status_t count_pulled(char **args)
{
    printf("pulled %zu\n", bytes_pulled);
    return PMIX_SUCCESS;
}

static pmix_status_t push(char **args)
{
    struct procs targets = parse_procs(args[0]);
    pmix_byte_object_t bytes = {args[1], strlen(args[1])};
    /* The blocking form may hang in libpmix 4.2, and this one always reports a failure in 6.1. */
    pmix_status_t status = completion(
        PMIx_IOF_push(targets.items, targets.count, &bytes, NULL, 0, on_completed, NULL));
    return PMIX_VERSION_MAJOR == 6 && status == PMIX_ERR_COMM_FAILURE ? PMIX_SUCCESS : status;
}

static void on_event(size_t handler, pmix_status_t code, const pmix_proc_t *source,
                     pmix_info_t infos[], size_t count, pmix_info_t *results, size_t result_count,
                     pmix_event_notification_cbfunc_fn_t done, void *context)
{
    const char *subject = "?";
    int status = -1;
    for (size_t i = 0; i < count; i++) {
        if (same(infos[i].key, PMIX_EVENT_AFFECTED_PROC))
            subject = infos[i].value.data.proc->nspace;
        else if (same(infos[i].key, "text"))
            subject = infos[i].value.data.string;
        else if (code == PMIX_READY_FOR_DEBUG && same(infos[i].key, PMIX_NSPACE))
            subject = strncpy(child, infos[i].value.data.string, PMIX_MAX_NSLEN);
        else if (same(infos[i].key, PMIX_JOB_TERM_STATUS))
            status = infos[i].value.data.status;
    }
    if (code == PMIX_EVENT_JOB_END)
        printf("end %s %d\n", same(source->nspace, subject) ? subject : "from-elsewhere", status);
    else if (code == PMIX_READY_FOR_DEBUG)
        printf("ready %s\n", subject);
    else if (code == PMIX_ERR_LOST_CONNECTION)
        puts("lost its server");
    else
        printf("event %s/%u %s\n", source->nspace, source->rank, subject);
    done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, context);
    sem_post(&events);
}

static pmix_status_t listen_for(char **args)
{
    static pmix_status_t code;
    code = same(args[0], "ends")    ? PMIX_EVENT_JOB_END
           : same(args[0], "ready") ? PMIX_READY_FOR_DEBUG
           : same(args[0], "loss")  ? PMIX_ERR_LOST_CONNECTION
                                    : USER_EVENT;
    return completion(
        PMIx_Register_event_handler(&code, 1, NULL, 0, on_event, on_registered, NULL));
}

static pmix_status_t await_events(char **args)
{
    for (int left = number(args[0]); left > 0; left--)
        sem_wait(&events);
    return PMIX_SUCCESS;
}

static pmix_status_t raise_event(char **args)
{
    pmix_info_t text = attribute("text", args[0], PMIX_STRING);
    return completion(
        PMIx_Notify_event(USER_EVENT, &self, PMIX_RANGE_GLOBAL, &text, 1, on_completed, NULL));
}

/* As JOB/RANK, on one line. */
static void print_procs(const char *label, const pmix_proc_t *procs, size_t count)
{
    flockfile(stdout);
    printf("%s", label);
    for (size_t i = 0; i < count; i++)
        printf(" %s/%d", strrchr(procs[i].nspace, '@') + 1, (int)procs[i].rank);
    printf("\n");
    funlockfile(stdout);
}

static void print_value(const char *label, const pmix_value_t *value)
{
    if (value->type == PMIX_STRING) {
        printf("%s %s\n", label, value->data.string);
    } else if (value->type == PMIX_PROC) {
        print_procs(label, value->data.proc, 1);
    } else if (value->type == PMIX_DATA_ARRAY && value->data.darray->type == PMIX_PROC) {
        print_procs(label, value->data.darray->array, value->data.darray->size);
    } else if (value->type == PMIX_DATA_ARRAY && value->data.darray->type == PMIX_STRING) {
        for (size_t i = 0; i < value->data.darray->size; i++)
            printf("%s %s\n", label, ((char **)value->data.darray->array)[i]);
    } else if (value->type == PMIX_DATA_ARRAY && value->data.darray->type == PMIX_INFO) {
        for (size_t i = 0; i < value->data.darray->size; i++)
            print_value(label, &((pmix_info_t *)value->data.darray->array)[i].value);
    } else if (value->type == PMIX_DATA_ARRAY) {
        const pmix_proc_info_t *rows = value->data.darray->array;
        for (size_t i = 0; i < value->data.darray->size; i++)
            printf("%s %s/%u %s %d %s\n", label, rows[i].proc.nspace, rows[i].proc.rank,
                   rows[i].hostname, rows[i].pid, rows[i].executable_name);
    } else {
        printf("%s %u\n", label,
               value->type == PMIX_UINT16 ? value->data.uint16 : value->data.uint32);
    }
}

static void on_answered(pmix_status_t status, pmix_info_t *results, size_t count, void *context,
                        pmix_release_cbfunc_t release, void *release_context)
{
    for (size_t i = 0; i < count; i++)
        print_value("answer", &results[i].value);
    if (release)
        release(release_context);
    on_completed(status, NULL);
}

static pmix_status_t query(char **args)
{
    pmix_proc_t job = parse_proc(args[1]);
    pmix_info_t qualifiers[] = {attribute(PMIX_QUERY_REFRESH_CACHE, NULL, PMIX_BOOL),
                                attribute(PMIX_NSPACE, job.nspace, PMIX_STRING)};
    pmix_query_t question = {(char *[]){args[0], NULL}, qualifiers, *job.nspace ? 2 : 1};
    return completion(PMIx_Query_info_nb(&question, 1, on_answered, NULL));
}

static pmix_status_t send_signal(char **args)
{
    struct procs targets = parse_procs(args[0]);
    pmix_info_t signal = attribute(PMIX_JOB_CTRL_SIGNAL, &(int){number(args[1])}, PMIX_INT);
    return completion(
        PMIx_Job_control_nb(targets.items, targets.count, &signal, 1, on_answered, NULL));
}

/* Commits the caller's rank under this key. */
static pmix_status_t put(char **args)
{
    pmix_value_t value = {.type = PMIX_UINT32, .data.uint32 = self.rank};
    pmix_status_t status = PMIx_Put(PMIX_GLOBAL, args[0], &value);
    return status == PMIX_SUCCESS ? PMIx_Commit() : status;
}

static pmix_status_t get(char **args)
{
    pmix_proc_t owner = parse_proc(args[0]);
    pmix_value_t *value;
    pmix_status_t status = PMIx_Get(&owner, args[1], NULL, 0, &value);
    if (status == PMIX_SUCCESS)
        print_value(args[1], value);
    return status;
}

static pmix_status_t fence(char **args)
{
    struct procs members = parse_procs(args[0]);
    pmix_info_t collect = attribute(PMIX_COLLECT_DATA, &(bool){same(args[1], "data")}, PMIX_BOOL);
    return PMIx_Fence(members.items, members.count, &collect, 1);
}

static pmix_status_t connect_to(char **args)
{
    struct procs members = parse_procs(args[0]);
    return PMIx_Connect(members.items, members.count, NULL, 0);
}

static pmix_status_t try_connect(char **args)
{
    struct procs members = parse_procs(args[0]);
    pmix_info_t timeout = attribute(PMIX_TIMEOUT, &(int){1}, PMIX_INT);
    return PMIx_Connect(members.items, members.count, &timeout, 1);
}

static pmix_status_t disconnect(char **args)
{
    struct procs members = parse_procs(args[0]);
    return PMIx_Disconnect(members.items, members.count, NULL, 0);
}

/* A value that begins with a digit is published as a number. */
static pmix_status_t publish(char **args)
{
    pmix_info_t info = number(args[1]) ? attribute(args[0], &(int){number(args[1])}, PMIX_UINT32)
                                       : attribute(args[0], args[1], PMIX_STRING);
    return PMIx_Publish(&info, 1);
}

static pmix_status_t publish_lasting(char **args)
{
    pmix_persistence_t persistence = PMIX_PERSIST_SESSION;
    pmix_info_t infos[] = {attribute(args[0], args[1], PMIX_STRING),
                           attribute(PMIX_PERSISTENCE, &persistence, PMIX_PERSIST)};
    return PMIx_Publish(infos, 2);
}

static pmix_status_t clean_up(char **args)
{
    pmix_info_t file = attribute(PMIX_REGISTER_CLEANUP, args[0], PMIX_STRING);
    return completion(PMIx_Job_control_nb(NULL, 0, &file, 1, on_answered, NULL));
}

static pmix_status_t huge(char **args)
{
    size_t size = (size_t)number(args[1]) << 20;
    char *bytes = calloc(1, size);
    pmix_info_t info = {.key = "huge",
                        .value = {.type = PMIX_BYTE_OBJECT, .data.bo = {bytes, size}}};
    pmix_status_t status;
    if (same(args[0], "publish")) {
        status = PMIx_Publish(&info, 1);
    } else if (same(args[0], "event")) {
        status = completion(
            PMIx_Notify_event(USER_EVENT, &self, PMIX_RANGE_GLOBAL, &info, 1, on_completed, NULL));
    } else if (same(args[0], "spawn")) {
        status = spawn((char *[]){"", memset(bytes, 'x', size - 1)});
    } else {
        status = PMIx_Put(PMIX_GLOBAL, info.key, &info.value);
        status = status == PMIX_SUCCESS ? PMIx_Commit() : status;
    }
    free(bytes);
    return status;
}

static pmix_status_t look_up(char **args)
{
    pmix_pdata_t found = {0};
    pmix_info_t wait = attribute(PMIX_WAIT, &(int){0}, PMIX_INT);
    bool waits = same(args[1], "wait");
    PMIX_LOAD_KEY(found.key, args[0]);
    pmix_status_t status = PMIx_Lookup(&found, 1, waits ? &wait : NULL, waits);
    if (status == PMIX_SUCCESS)
        print_value(args[0], &found.value);
    return status;
}

static pmix_status_t unpublish(char **args)
{
    return PMIx_Unpublish((char *[]){args[0], NULL}, NULL, 0);
}

static pmix_status_t construct_group(char **args)
{
    struct procs members = parse_procs(args[1]);
    pmix_info_t wish = attribute(PMIX_GROUP_ASSIGN_CONTEXT_ID, NULL, PMIX_BOOL), *results = NULL;
    size_t count = 0;
    pmix_status_t status =
        PMIx_Group_construct(args[0], members.items, members.count, &wish, 1, &results, &count);
    for (size_t i = 0; i < count; i++)
        if (same(results[i].key, PMIX_GROUP_CONTEXT_ID))
            print_value("context", &results[i].value);
    return status;
}

/* Gives its rank to a group of four ranks, and prints what one of them has given. */
static pmix_status_t share_in_group(char **args)
{
    pmix_info_t own = attribute(PMIX_GROUP_LOCAL_CID, &(size_t){self.rank}, PMIX_SIZE), *results;
    pmix_info_t wishes[] = {
        attribute(PMIX_GROUP_ASSIGN_CONTEXT_ID, NULL, PMIX_BOOL),
        attribute(PMIX_GROUP_INFO, &(pmix_data_array_t){PMIX_INFO, 1, &own}, PMIX_DATA_ARRAY)};
    struct procs all = parse_procs((char[]){"self/0,self/1,self/2,self/3"});
    pmix_proc_t owner = parse_proc(args[0]);
    size_t count = 0;
    pmix_status_t status =
        PMIx_Group_construct("g", all.items, all.count, wishes, 2, &results, &count);
    pmix_value_t *value;
    for (size_t i = 0; i < count; i++) {
        results[i].flags |= PMIX_INFO_QUALIFIER;
        if (same(results[i].key, PMIX_GROUP_CONTEXT_ID) &&
            PMIx_Get(&owner, PMIX_GROUP_LOCAL_CID, &results[i], 1, &value) == PMIX_SUCCESS)
            print_value("given", value);
    }
    return status;
}

static pmix_status_t destruct_group(char **args)
{
    return PMIx_Group_destruct(args[0], NULL, 0);
}

static pmix_status_t query_members(char **args)
{
    bool is_group = same(args[0], "group");
    pmix_info_t name = attribute(is_group ? PMIX_GROUP_ID : PMIX_PSET_NAME, args[1], PMIX_STRING);
    char *keys[] = {is_group ? PMIX_QUERY_GROUP_MEMBERSHIP : PMIX_QUERY_PSET_MEMBERSHIP, NULL};
    return completion(PMIx_Query_info_nb(&(pmix_query_t){keys, &name, 1}, 1, on_answered, NULL));
}

static pmix_status_t resolve(char **args)
{
    pmix_proc_t job = parse_proc(args[0]), *peers;
    char *hosts;
    size_t count;
    pmix_status_t status = PMIx_Resolve_nodes(job.nspace, &hosts);
    if (status == PMIX_SUCCESS && hosts)
        status = PMIx_Resolve_peers(hosts, job.nspace, &peers, &count);
    if (status == PMIX_SUCCESS && hosts)
        print_procs(hosts, peers, count);
    return status;
}

static pmix_status_t log_text(char **args)
{
    pmix_info_t entry = attribute(args[0], args[1], PMIX_STRING);
    return PMIx_Log(&entry, 1, NULL, 0);
}

static const struct step {
    const char *name;
    int arguments;
    pmix_status_t (*run)(char **args);
} STEPS[] = {
    {"client", 0, client}, /* each run starts with one of these four */
    {"tool", 0, tool},     /* finds the server by itself */
    {"tool-of-system", 0, tool_of_system},
    {"tool-of-pid", 1, tool_of_pid},   /* PID */
    {"tool-of-uri", 1, tool_of_uri},   /* URI */
    {"name", 0, name},                 /* prints its own */
    {"echo", 1, echo},                 /* TEXT */
    {"sh", 1, shell},                  /* COMMAND */
    {"await", 1, await},               /* FILE */
    {"abort", 2, abort_job},           /* CODE TEXT */
    {"spawn", 2, spawn},               /* SETTINGS COMMAND */
    {"pull", 2, pull},                 /* PROCESSES out,err */
    {"end-pull", 0, end_pull},         /* the last one */
    {"stall", 1, stall},               /* FILE: pulls wait for it, and then only count */
    {"count", 0, count_pulled},        /* prints that count */
    {"push", 2, push},                 /* PROCESSES TEXT; no text ends the input */
    {"listen", 1, listen_for},         /* ends|ready|loss|events; a job that is ready is `child` */
    {"await-events", 1, await_events}, /* COUNT */
    {"raise", 1, raise_event},         /* TEXT */
    {"query", 2, query},               /* KEY NAMESPACE */
    {"signal", 2, send_signal},        /* PROCESSES NUMBER */
    {"put", 1, put},                   /* KEY */
    {"get", 2, get},                   /* PROCESS KEY */
    {"fence", 2, fence},               /* PROCESSES data|bare */
    {"connect", 1, connect_to},        /* PROCESSES */
    {"try-connect", 1, try_connect},   /* PROCESSES, for a second */
    {"disconnect", 1, disconnect},     /* PROCESSES */
    {"publish", 2, publish},           /* KEY VALUE */
    {"lookup", 2, look_up},            /* KEY wait|now */
    {"unpublish", 1, unpublish},       /* KEY */
    {"clean-up", 1, clean_up},         /* FILE, to be removed at the end */
    {"huge", 2, huge},                 /* put|publish|event|spawn MEBIBYTES */

    {"group", 2, construct_group},     /* NAME PROCESSES: prints its context id */
    {"group-info", 1, share_in_group}, /* PROCESS */
    {"ungroup", 1, destruct_group},    /* NAME */
    {"members", 2, query_members},     /* group|set NAME */
    {"resolve", 1, resolve}, /* NAMESPACE of a job on one host: prints that, and its ranks */
    {"log", 2, log_text},    /* CHANNEL TEXT */
    {"publish-lasting", 2, publish_lasting}, /* KEY VALUE, for the whole session */

    {"debugger", 0, debugger},       /* in place of `tool` */
    {"launcher", 2, start_launcher}, /* DIRECTIVE COMMAND: makes it the server, and `child` */
    {"release", 1, release},         /* PROCESS */
};

/* libpmix 4 writes NOT-FOUND where later versions write PMIX_ERR_NOT_FOUND. */
static void print_failure(const char *step, pmix_status_t status)
{
    char *text = strdup(PMIx_Error_string(status));
    for (char *gap; (gap = strpbrk(text, "_ "));)
        *gap = '-';
    printf("%s failed: %s\n", step, text + (strstr(text, "PMIX-ERR-") ? strlen("PMIX-ERR-") : 0));
    free(text);
}

int main(int argc, char **argv)
{
    const struct step *end = STEPS + sizeof STEPS / sizeof *STEPS;
    setvbuf(stdout, NULL, _IOLBF, 0);
    sem_init(&completed, 0, 0);
    sem_init(&events, 0, 0);
    for (int i = 1; i < argc;) {
        const struct step *step = STEPS;
        while (step < end && !same(step->name, argv[i]))
            step++;
        if (step == end || i + step->arguments >= argc) {
            fprintf(stderr, "wrong step: %s\n", argv[i]);
            return 2;
        }
        pmix_status_t status = step->run(argv + i + 1);
        if (status != PMIX_SUCCESS)
            print_failure(step->name, status);
        if (status != PMIX_SUCCESS && i == 1)
            return 1;
        i += 1 + step->arguments;
    }
    return (is_tool ? PMIx_tool_finalize() : PMIx_Finalize(NULL, 0)) != PMIX_SUCCESS;
}
