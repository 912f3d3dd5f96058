/* For the tests of placement: a DVM and a job that a test builds step by step. */
#pragma once

#include <string.h>

#include "formats/hostlist.h"
#include "formats/mapping.h"
#include "model/layout.h"
#include "model/placement.h"
#include "unit.h"

static struct arena arena;
static struct error error;
static struct host_resources *resources;
static size_t resource_count;
static JobSpec *spec;
static Layout *layout;

static int clear_arena(void **state)
{
    arena_clear(&arena);
    return 0;
}

static inline struct host_list hosts_of(const char *text)
{
    struct host_list list = {0};
    assert_true(hostlist_parse(&arena, text, &list, &error));
    return list;
}

/* Idle hosts of 2 packages and 4 NUMA domains, and a job with no app. `map_by` may be NULL. */
static inline void begin(const char *hosts, const char *map_by)
{
    static const Shape shape = {.threads = 16, .cores = 8, .numas = 4, .packages = 2};
    struct host_list list = hosts_of(hosts);
    resource_count = list.count;
    resources = ARENA_ARRAY(&arena, struct host_resources, resource_count);
    for (uint32_t i = 0; i < resource_count; i++)
        resources[i] = (struct host_resources){list.hosts[i]->name, i, list.hosts[i]->slots,
                                               list.hosts[i]->slots, &shape};
    spec = PB_NEW(&arena, job_spec);
    spec->mapping = PB_NEW(&arena, mapping);
    assert_true(!map_by || mapping_parse_map_by(map_by, spec->mapping, &error));
}

/* `hosts` may be NULL. */
static inline App *add_app(uint32_t count, const char *hosts)
{
    App *app = PB_NEW(&arena, app);
    struct host_list list = hosts ? hosts_of(hosts) : (struct host_list){0};
    app->count = count;
    app->hosts = list.hosts;
    app->n_hosts = list.count;
    PB_APPEND(&arena, spec, apps, app);
    return app;
}

static inline enum place_result place(enum place_mode mode)
{
    return place_job(&arena, spec, resources, resource_count, mode, &layout, &error);
}

/* The host of each rank, as in "aabb"; or "later"; or the error. */
static inline const char *outcome(enum place_mode mode)
{
    enum place_result result = place(mode);
    if (result != PLACED)
        return result == PLACE_LATER ? "later" : error.text;
    char *text = arena_alloc(&arena, layout->size + 1);
    for (uint32_t rank = 0; rank < layout->size; rank++)
        text[rank] = layout_host_name(&arena, layout, layout_host_of(layout, rank))[0];
    return text;
}

static inline void assert_refused(enum place_mode mode, const char *cause)
{
    assert_int_equal(place(mode), PLACE_REFUSED);
    if (!strstr(error.text, cause))
        fail_msg("expected '%s' in: %s", cause, error.text);
}
