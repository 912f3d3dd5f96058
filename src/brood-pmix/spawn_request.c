#include "brood-pmix/spawn_request.h"

#include "base/containers.h"
#include "base/text.h"
#include "brood-pmix/holds.h"
#include "model/debugging.h"
#include "model/spawn_keys.h"

/* Later versions of libpmix define it. */
#ifndef PMIX_IOF_INHERIT
#define PMIX_IOF_INHERIT "pmix.iof.inhrt"
#endif

static const struct {
    const char *attribute, *key, *prefix;
} KEYS[] = {
    {PMIX_HOST, "host", ""},         {PMIX_HOSTFILE, "hostfile", ""},
    {PMIX_ADD_HOST, "add-host", ""}, {PMIX_ADD_HOSTFILE, "add-hostfile", ""},
    {PMIX_WDIR, "wdir", ""},         {PMIX_MAPBY, "map_by", ""},
    {PMIX_PPR, "map_by", "ppr:"},    {PMIX_RANKBY, "rank_by", ""},
    {PMIX_BINDTO, "bind_to", ""},
};

static const struct {
    const char *attribute;
    Channel channel;
} FORWARDED[] = {{PMIX_FWD_STDOUT, CHANNEL__STDOUT},
                 {PMIX_FWD_STDERR, CHANNEL__STDERR},
                 {PMIX_FWD_STDDIAG, CHANNEL__STDDIAG}};

/* The other attributes that are honoured, or that ask for what brood does anyway. */
static const char *const HONOURED[] = {PMIX_SET_ENVAR,
                                       PMIX_UNSET_ENVAR,
                                       PMIX_IOF_INHERIT,
                                       PMIX_PSET_NAME,
                                       PMIX_PREFIX,
                                       PMIX_NOTIFY_COMPLETION,
                                       PMIX_JOB_TIMEOUT,
                                       PMIX_TIMEOUT_REPORT_STATE,
                                       PMIX_PERSONALITY,
                                       PMIX_COLOCATE_PROCS,
                                       PMIX_COLOCATE_NPERPROC,
                                       PMIX_COLOCATE_NPERNODE,
                                       NULL};
static const char *const DEBUGGING[] = {
    PMIX_DEBUG_STOP_ON_EXEC,     PMIX_DEBUG_STOP_IN_INIT, PMIX_DEBUG_STOP_IN_APP,
    PMIX_DEBUGGER_DAEMONS,       PMIX_DEBUG_TARGET,       PMIX_DEBUG_DAEMONS_PER_NODE,
    PMIX_DEBUG_DAEMONS_PER_PROC, PMIX_COSPAWN_APP,        NULL};
static const char *const HONOURED_FOR_TOOLS[] = {PMIX_STDIN_TGT,
                                                 PMIX_FWD_STDIN,
                                                 PMIX_JOB_RECOVERABLE,
                                                 PMIX_IOF_TAG_OUTPUT,
                                                 PMIX_IOF_TIMESTAMP_OUTPUT,
                                                 PMIX_IOF_RANK_OUTPUT,
                                                 PMIX_IOF_MERGE_STDERR_STDOUT,
                                                 NULL};

static bool is_listed(const char *key, const char *const *list)
{
    while (*list && !text_equal(key, *list))
        list++;
    return *list;
}

static bool is_honoured(const pmix_info_t *info, bool from_tool)
{
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (text_equal(info->key, KEYS[i].attribute))
            return info_text(info);
    for (size_t i = 0; i < COUNT_OF(FORWARDED); i++)
        if (text_equal(info->key, FORWARDED[i].attribute))
            return true;
    return is_listed(info->key, HONOURED) || is_listed(info->key, DEBUGGING) ||
           (from_tool && is_listed(info->key, HONOURED_FOR_TOOLS));
}

static void append_list(char **text, const char *const *list)
{
    for (; *list; list++)
        text_append(text, "%s%s", *text ? "," : "", *list);
}

char *spawn_request_supported(struct arena *arena, bool only_debugging)
{
    char *text = NULL;
    append_list(&text, DEBUGGING);
    if (only_debugging)
        return text_keep(arena, text);
    append_list(&text, HONOURED);
    append_list(&text, HONOURED_FOR_TOOLS);
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        text_append(&text, ",%s", KEYS[i].attribute);
    for (size_t i = 0; i < COUNT_OF(FORWARDED); i++)
        text_append(&text, ",%s", FORWARDED[i].attribute);
    return text_keep(arena, text);
}

static bool check_required(const pmix_info_t *infos, size_t count, bool from_tool,
                           struct error *error)
{
    for (const pmix_info_t *info = infos; count--; info++)
        if (info->flags & PMIX_INFO_REQD && !is_honoured(info, from_tool))
            return FAIL(error, STATUS_USAGE, "a spawn requires %s, which brood does not support",
                        info->key);
    return true;
}

bool spawn_request_is_supported(const struct spawn_request *request, struct error *error)
{
    bool supported = check_required(request->infos, request->info_count, request->from_tool, error);
    for (size_t i = 0; supported && i < request->app_count; i++)
        supported = check_required(request->apps[i].info, request->apps[i].ninfo,
                                   request->from_tool, error);
    return supported;
}

const pmix_info_t *spawn_request_find(const struct spawn_request *request, const char *key)
{
    const pmix_info_t *info = info_find(request->infos, request->info_count, key);
    for (size_t i = 0; i < request->app_count && !info; i++)
        info = info_find(request->apps[i].info, request->apps[i].ninfo, key);
    return info;
}

pmix_proc_t *spawn_request_debug_target(const struct spawn_request *request)
{
    const pmix_info_t *info = spawn_request_find(request, PMIX_DEBUG_TARGET);
    return info && info->value.type == PMIX_PROC ? info->value.data.proc : NULL;
}

bool spawn_request_is_recoverable(const struct spawn_request *request)
{
    const char *options = info_text(spawn_request_find(request, PMIX_RUNTIME_OPTIONS)); /* prun's */
    return info_is_true(spawn_request_find(request, PMIX_JOB_RECOVERABLE)) ||
           (options && strcasestr(options, "recoverable") && !strcasestr(options, "recoverable="));
}

struct tags spawn_request_tags(const struct spawn_request *request)
{
    return (struct tags){
        .name = info_is_true(spawn_request_find(request, PMIX_IOF_TAG_OUTPUT)),
        .rank = info_is_true(spawn_request_find(request, PMIX_IOF_RANK_OUTPUT)),
        .time = info_is_true(spawn_request_find(request, PMIX_IOF_TIMESTAMP_OUTPUT)),
        .merge = info_is_true(spawn_request_find(request, PMIX_IOF_MERGE_STDERR_STDOUT))};
}

static bool is_open_mpi_spawn(const pmix_app_t *app)
{
    return app->env && app->env[0] && text_starts_with(app->env[0], "OMPI_PARENT_PORT=");
}

static bool is_set_earlier(char *const *env, size_t index)
{
    size_t name_and_sign = strcspn(env[index], "=") + 1;
    for (size_t i = 0; i < index; i++)
        if (strncmp(env[i], env[index], name_and_sign) == 0)
            return true;
    return false;
}

/* Open MPI sends its port, then a copy of each OMPI_MCA_* that the parent has by now, then the
 * user's `env` key. So the copies end at the first other variable, or the first repeated one.
 * One copy is kept, as parent and child must agree on it: see node/mpi_env.c. */
static void read_environment(struct arena *arena, App *app, const pmix_app_t *given)
{
    bool among_copies = is_open_mpi_spawn(given);
    for (size_t i = 0; given->env && given->env[i]; i++) {
        if (i > 0 && among_copies) {
            among_copies =
                text_starts_with(given->env[i], "OMPI_MCA_") && !is_set_earlier(given->env, i);
            if (among_copies && !text_starts_with(given->env[i], "OMPI_MCA_coll_han_priority="))
                continue;
        }
        PB_APPEND(arena, app, env, given->env[i]);
    }
}

static void read_variable(struct arena *arena, App *app, const pmix_info_t *info)
{
    const pmix_envar_t *variable = &info->value.data.envar;
    if (text_equal(info->key, PMIX_UNSET_ENVAR) && info_text(info))
        PB_APPEND(arena, app, env, info->value.data.string);
    else if (text_equal(info->key, PMIX_SET_ENVAR) && info->value.type == PMIX_ENVAR &&
             variable->envar)
        PB_APPEND(
            arena, app, env,
            arena_printf(arena, "%s=%s", variable->envar, variable->value ? variable->value : ""));
}

static bool read_attribute(struct arena *arena, JobSpec *spec, App *app, const pmix_info_t *info,
                           struct error *error)
{
    read_variable(arena, app, info);
    if (text_equal(info->key, PMIX_PSET_NAME) && info_text(info))
        app->pset = info->value.data.string;
    if (text_equal(info->key, PMIX_DEBUGGER_DAEMONS))
        app->debugger_daemon = info_is_true(info);
    if (text_equal(info->key, PMIX_PREFIX) && info_text(info))
        app->path = arena_printf(arena, "%1$s:%1$s/bin", info_text(info));
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (text_equal(info->key, KEYS[i].attribute) && info_text(info))
            return spawn_key_apply(arena, spec, app, spec->cwd, KEYS[i].key,
                                   arena_printf(arena, "%s%s", KEYS[i].prefix, info_text(info)),
                                   error);
    return true;
}

static bool read_app(struct arena *arena, JobSpec *spec, const struct spawn_request *request,
                     const pmix_app_t *given, struct error *error)
{
    char *const *argv = given->argv && given->argv[0] ? given->argv : NULL;
    char *program = given->cmd || !argv ? given->cmd : argv[0];
    if (!text_given(program) || given->maxprocs < 0)
        return FAIL(error, STATUS_USAGE, "a spawn needs a program and a number of processes");
    App *app = PB_NEW(arena, app);
    PB_APPEND(arena, spec, apps, app);
    app->count = (uint32_t)given->maxprocs;
    if (text_given(given->cwd) && !text_equal(given->cwd, spec->cwd))
        app->wdir = given->cwd;
    PB_APPEND(arena, app, argv, program);
    for (size_t i = 1; argv && argv[i]; i++)
        PB_APPEND(arena, app, argv, argv[i]);
    read_environment(arena, app, given);
    spec->parent_waits |= is_open_mpi_spawn(given);
    for (size_t i = 0; i < request->info_count; i++)
        if (!info_find(given->info, given->ninfo, request->infos[i].key) ||
            request->infos[i].value.type != PMIX_STRING)
            if (!read_attribute(arena, spec, app, &request->infos[i], error))
                return false;
    for (size_t i = 0; i < given->ninfo; i++)
        if (!read_attribute(arena, spec, app, &given->info[i], error))
            return false;
    return true;
}

static Forwarding *read_forwarding(struct arena *arena, const struct spawn_request *request)
{
    Forwarding *forwarding = PB_NEW(arena, forwarding);
    for (size_t i = 0; i < COUNT_OF(FORWARDED); i++) {
        const pmix_info_t *info = spawn_request_find(request, FORWARDED[i].attribute);
        forwarding->named |= info != NULL;
        if (info_is_true(info))
            forwarding->channels |= FORWARDED[i].channel;
    }
    const pmix_info_t *inherit = spawn_request_find(request, PMIX_IOF_INHERIT);
    forwarding->no_inherit = inherit && !info_is_true(inherit);
    return forwarding;
}

/* The target is a rank or a process in the standard, and a word for prun. */
static void read_stdin_target(JobSpec *spec, const struct spawn_request *request)
{
    const pmix_info_t *target = spawn_request_find(request, PMIX_STDIN_TGT);
    const pmix_info_t *forwarded = spawn_request_find(request, PMIX_FWD_STDIN);
    const char *word = info_text(target);
    uint32_t rank = info_number(target);
    if (target && target->value.type == PMIX_PROC)
        rank = target->value.data.proc->rank;
    if (word && !text_to_number(word, PMIX_RANK_VALID, &rank))
        rank = text_equal(word, "all") ? PMIX_RANK_WILDCARD : PMIX_RANK_INVALID;
    if (forwarded && forwarded->value.type == PMIX_BOOL && !info_is_true(forwarded))
        return;
    if (rank == PMIX_RANK_WILDCARD) {
        spec->stdin_to = STDIN_TO__ALL;
    } else if (rank <= PMIX_RANK_VALID) {
        spec->stdin_to = STDIN_TO__ONE;
        spec->stdin_rank = rank;
    }
}

static bool read_debugging(struct arena *arena, JobSpec *spec, const struct spawn_request *request,
                           struct error *error)
{
    pmix_proc_t *target = spawn_request_debug_target(request);
    if (target)
        spec->debug_target =
            PB_IN(arena, debug_target, .nspace = target->nspace, .rank = target->rank);
    /* The job that they are to debug may have taken every slot. */
    spec->overlap = debugging_is_daemon_job(spec);
    bool sound = holds_read(arena, request->infos, request->info_count, &spec->hold, error);
    for (size_t i = 0; sound && i < request->app_count; i++)
        sound =
            holds_read(arena, request->apps[i].info, request->apps[i].ninfo, &spec->hold, error);
    return sound;
}

JobSpec *spawn_request_read(struct arena *arena, const struct spawn_request *request,
                            struct error *error)
{
    if (!request->app_count) {
        error_set(error, STATUS_USAGE, "a spawn needs a program");
        return NULL;
    }
    JobSpec *spec = PB_NEW(arena, job_spec);
    spec->mapping = PB_NEW(arena, mapping);
    spec->forwarding = read_forwarding(arena, request);
    /* As with PRRTE, a handler for the event is enough. Open MPI never has one. */
    const pmix_info_t *notify = spawn_request_find(request, PMIX_NOTIFY_COMPLETION);
    spec->notify_parent = notify ? info_is_true(notify) : !is_open_mpi_spawn(&request->apps[0]);
    spec->timeout_ms = info_number(spawn_request_find(request, PMIX_JOB_TIMEOUT)) * 1000ULL;
    if (request->apps[0].cwd && request->apps[0].cwd[0] == '/')
        spec->cwd = request->apps[0].cwd;
    if (request->from_tool)
        read_stdin_target(spec, request);
    for (size_t i = 0; i < request->app_count; i++)
        if (!read_app(arena, spec, request, &request->apps[i], error))
            return NULL;
    return read_debugging(arena, spec, request, error) ? spec : NULL;
}
