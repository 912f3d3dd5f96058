/* The part of the first daemon that knows the whole DVM and takes its decisions: hosts, jobs, the
 * queue, who watches what, collectives and names. It is the endpoint HEAD. */
#pragma once

#include <stdbool.h>

#include "schema/schema.h"

/* What this daemon calls its host: the name that the list has for it, if it is in the list. */
const char *head_host_name(const DvmSpec *spec);
/* Starts the other daemons. It borrows the spec. Requests wait until all are ready. */
void head_init(const DvmSpec *spec);
bool head_is_ready(void);
/* Ends all jobs, `hastily` with a short grace time, and calls `done` once they are gone. */
void head_wind_down(bool hastily, void (*done)(void));
