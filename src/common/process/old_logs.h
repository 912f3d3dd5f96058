/* Bounds the logs of DVMs of schedulers' jobs (process/log_file.h), each of which has a new name.
 *
 * A log goes only if its DVM is known to have ended: it has its last line, or it is of this host
 * and nobody holds its lock. A lock says nothing about another host, as some shared file systems
 * keep locks local. */
#pragma once

/* How the keeper's last line begins. */
#define LAST_LOG_LINE "the daemon "

/* Removes all but the newest 100 of those that are beside `own_log`. */
void old_logs_prune(const char *own_log);
