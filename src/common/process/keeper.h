/* Every daemon has a keeper as its parent, and each cleans up if the other is killed. The keeper of
 * a private DVM's head is the command that made it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* As fork(). The child is the daemon: it leads a new session, with every signal at its default
 * and those that it will catch blocked, and gets SIGHUP when the keeper dies. `tmpdir` is for
 * scratch_choose(). With `own_host`, the keeper removes what dead daemons have left there; were
 * simulated hosts to do so, each would read the notes of all the others. */
pid_t keeper_fork(const char *tmpdir, bool own_host);
/* Waits for the daemon to end, cleans up if it could not, and returns its wait status. */
int keeper_collect(pid_t daemon);
/* For a process with nothing else to do: passes TERM, INT and HUP on, collects, and exits. With
 * `log_name`, it also copies its stdin to that DVM's log. */
_Noreturn void keeper_stand_by(pid_t daemon, const char *log_name);

/* The signals that a daemon must catch, ending with 0. */
extern const int daemon_signals[];
/* For a daemon that leaves: no process and no file of its ranks is left. */
void keeper_clean_up(void);
