/* Turns the arguments of PMIx_Spawn into a JobSpec. */
#pragma once

#include "brood-pmix/tags.h"
#include "brood-pmix/values.h"

struct spawn_request {
    const pmix_info_t *infos;
    size_t info_count;
    const pmix_app_t *apps;
    size_t app_count;
    bool from_tool;
};

/* The result has no context, and borrows from the request. NULL if that is wrong. It can wait
 * for a host file, and is safe on any thread. */
JobSpec *spawn_request_read(struct arena *arena, const struct spawn_request *request,
                            struct error *error);
/* False if it marks an attribute as required that brood would pass over. */
bool spawn_request_is_supported(const struct spawn_request *request, struct error *error);
/* The attributes that are honoured, with commas between them. */
char *spawn_request_supported(struct arena *arena, bool only_debugging);
/* Its PMIX_DEBUG_TARGET, or NULL. */
pmix_proc_t *spawn_request_debug_target(const struct spawn_request *request);
bool spawn_request_is_recoverable(const struct spawn_request *request);
struct tags spawn_request_tags(const struct spawn_request *request);
/* An attribute of the job, which callers also put on an application; or NULL. */
const pmix_info_t *spawn_request_find(const struct spawn_request *request, const char *key);
