/* Has a small helper, brood-fork, make the children of a daemon that has grown large. Linux starts
 * a child's peak of memory (ru_maxrss) from that of the process that made it, and exec does not
 * reset it. The helper's children are the daemon's all the same, by CLONE_PARENT.
 *
 * The helper writes one byte to its socket when it is ready, which is never read. For each child it
 * is handed a socket of its own, and forks. On that socket:
 *   1. The daemon's thread sends the plan, what that points to, and its descriptors.
 *   2. The child leads its process group, and sends its pid.
 *   3. The thread stores that, and sends the signals that have come until then.
 *   4. The child calls exec, which closes the socket, or sends the exec_outcome of its failure.
 * So the helper waits for no child, and one that stalls holds up no other. */
#pragma once

#include "process/exec.h"

bool forker_is_needed(const struct child_plan *plan);
/* Makes the plan for a new helper, which takes the place of the last. False if it has no socket. */
bool forker_plan(struct arena *arena, struct child_plan *plan);
/* As exec_run(), which it falls back on if the helper does not respond. That helper must then be
 * killed, since the child's descriptors may wait in its socket, and stay open there. */
bool forker_run(const struct child_plan *plan, struct exec_handle *handle, pid_t *pid,
                bool *helper_failed, struct error *error);

/* The helper's main(). */
int forker_serve(int argc, char **argv);
