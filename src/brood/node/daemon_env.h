/* The variables that a daemon got on its own host: from the remote login, or from the scheduler.
 *
 * srun and its like also pass on the whole environment of the command that started the DVM, which
 * is not for the ranks of later commands. So the head lists its variables in $BROOD_INHERITED, and
 * a daemon that inherits them can tell them from its own. */
#pragma once

/* Call it once, before this daemon starts a thread or another daemon. */
void daemon_env_init(void);
/* A growing array of NAME=VALUE, which is empty in the head. */
char **daemon_env_own(void);
