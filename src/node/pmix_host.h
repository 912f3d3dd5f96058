/* The daemon's side of PMIx. It owns the port that ranks and tools are told of, and starts the
 * helper, which alone loads libpmix, when somebody first connects. */
#pragma once

#include "link/frame.h"

bool pmix_host_open(struct error *error);
const char *pmix_host_uri(void);
int pmix_host_socket(void);
bool pmix_host_is_running(void);

/* Serves a Knock. */
void pmix_host_introduce_jobs(const struct frame *knock);
/* Calls `left` once there is no helper. */
void pmix_host_leave(void (*left)(void));
