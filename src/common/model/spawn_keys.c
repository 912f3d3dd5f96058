#include "model/spawn_keys.h"

#include <string.h>

#include "base/text.h"
#include "formats/hostfile.h"
#include "formats/mapping.h"

struct request {
    struct arena *arena;
    JobSpec *spec;
    App *app;
    const char *cwd;
    const char *value;
    struct error *error;
};

typedef bool host_reader(const struct request *request, struct host_list *list);

static bool read_list(const struct request *request, struct host_list *list)
{
    return hostlist_parse(request->arena, request->value, list, request->error);
}

static bool read_file(const struct request *request, struct host_list *list)
{
    const char *path = request->value;
    if (*path != '/' && text_given(request->cwd))
        path = arena_printf(request->arena, "%s/%s", request->cwd, path);
    return hostfile_read(request->arena, path, LONE_HOST_ALL_CORES, list, request->error);
}

static bool read_hosts(const struct request *request, host_reader *read, HostSlots ***hosts,
                       size_t *count)
{
    /* A copy, because a field that was unpacked has no room to grow. */
    struct host_list list = {0};
    if (!hostlist_merge(request->arena, *hosts, *count, &list, request->error) ||
        !read(request, &list))
        return false;
    *hosts = list.hosts;
    *count = list.count;
    return true;
}

static bool apply_host(const struct request *request)
{
    return read_hosts(request, read_list, &request->app->hosts, &request->app->n_hosts);
}

static bool apply_hostfile(const struct request *request)
{
    return read_hosts(request, read_file, &request->app->hosts, &request->app->n_hosts);
}

static bool apply_add_host(const struct request *request)
{
    return read_hosts(request, read_list, &request->spec->add_hosts, &request->spec->n_add_hosts);
}

static bool apply_add_hostfile(const struct request *request)
{
    return read_hosts(request, read_file, &request->spec->add_hosts, &request->spec->n_add_hosts);
}

static bool apply_wdir(const struct request *request)
{
    request->app->wdir = arena_strdup(request->arena, request->value);
    return true;
}

static bool apply_path(const struct request *request)
{
    request->app->path = arena_strdup(request->arena, request->value);
    return true;
}

static bool apply_env(const struct request *request)
{
    App *app = request->app, grown = APP__INIT;
    for (size_t i = 0; i < app->n_env; i++)
        PB_APPEND(request->arena, &grown, env, app->env[i]);
    char *rest = arena_strdup(request->arena, request->value);
    for (char *line; (line = strtok_r(rest, "\n", &rest));) {
        if (*line == '=' || !strchr(line, '='))
            return FAIL(request->error, STATUS_USAGE, "'%.200s' is not NAME=VALUE", line);
        PB_APPEND(request->arena, &grown, env, line);
    }
    app->env = grown.env;
    app->n_env = grown.n_env;
    return true;
}

static bool apply_map_by(const struct request *request)
{
    return mapping_parse_map_by(request->value, request->spec->mapping, request->error);
}

static bool apply_rank_by(const struct request *request)
{
    return mapping_parse_rank_by(request->value, request->spec->mapping, request->error);
}

static bool apply_bind_to(const struct request *request)
{
    return mapping_parse_bind_to(request->value, request->spec->mapping, request->error);
}

static const struct {
    const char *key;
    bool (*apply)(const struct request *request);
} keys[] = {
    {"host", apply_host},
    {"hosts", apply_host},
    {"hostfile", apply_hostfile},
    {"add-host", apply_add_host},
    {"add-hostfile", apply_add_hostfile},
    {"wdir", apply_wdir},
    {"path", apply_path},
    {"env", apply_env},
    {"map_by", apply_map_by},
    {"rank_by", apply_rank_by},
    {"bind_to", apply_bind_to},
};

bool spawn_key_apply(struct arena *arena, JobSpec *spec, App *app, const char *cwd, const char *key,
                     const char *value, struct error *error)
{
    struct request request = {arena, spec, app, cwd, value, error};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_equal(key, keys[i].key) && !keys[i].apply(&request)) {
            error_prefix(error, "the spawn key %s", key);
            return false;
        }
    return true;
}
