/* The part of the first daemon that knows the whole DVM and takes its decisions: hosts, jobs, the
 * queue, who watches what, collectives and names. It is the endpoint HEAD. */
#pragma once

#include "base/loop.h"
#include "link/endpoint.h"

struct head;

/* Starts the other daemons, and holds requests until all are up. It borrows its arguments. */
struct head *head_create(const DvmSpec *spec, const Dvm *dvm, struct transport transport);
void head_destroy(struct head *head);
/* For the transport to deliver to. */
struct endpoint *head_endpoint(const struct head *head);
bool head_is_ready(const struct head *head);
/* Ends all jobs, with `force` after a short grace time, and calls `done` once they are gone. */
void head_end_jobs(struct head *head, bool force, loop_callback *done, void *context);
