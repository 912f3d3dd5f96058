/* Carries the events that clients raise to the clients of other daemons. */
#pragma once

#include "brood-pmix/internals.h"
#include "brood-pmix/values.h"

void events_serve(pmix_server_module_t *module);
/* Refuses an event that is too large to reach the other hosts. */
void events_check_size(struct peer_request *request, const pmix_proc_t *source, size_t size);
/* For local clients or tools. libpmix keeps the event a while, for a handler that is registered
 * late. */
void events_raise_for(pmix_status_t code, const pmix_proc_t *receivers, size_t receiver_count,
                      const pmix_info_t *infos, size_t count);
void events_raise_job_end(const pmix_proc_t *receiver, uint32_t job, uint32_t status);
void events_take_notify(const struct frame *frame);
