/* A daemon's temporary files, in two folders. The names are chosen before the keeper forks the
 * daemon, so that either can remove them. If both are killed, the user's next daemon on the host
 * does: the folder in /dev/shm is locked while its daemon lives, and names all that is left. */
#pragma once

#include "base/error.h"

/* `parent`, unless it is NULL or empty, stands for $TMPDIR. Also chooses the daemon's number for
 * the marks of process/orphans.h. */
void scratch_choose(const char *parent);
/* For the daemon, at its start: makes and locks the folder in /dev/shm. */
void scratch_claim(void);
/* Makes the other folder, for this user alone, unless that is done. On a disk it would be a tenth
 * of a short job's time, so it waits until it is needed. It can wait on the file system. */
bool scratch_create(struct error *error);
/* In $TMPDIR, where PMIx tools look, or in /tmp if that is of no use. */
const char *scratch_folder(void);
/* Makes one link in the parent of that folder, which goes when the folder does. */
bool scratch_link_beside(const char *target, const char *name, struct error *error);
/* In /dev/shm, or in /tmp if that cannot be written. */
const char *scratch_shm_folder(void);
/* Makes a folder inside that one, which a login manager may have removed. For threads. */
void scratch_create_in_shm(const char *path);
/* Notes a segment in /dev/shm that a rank may make, so that it goes with the rest. */
void scratch_expect_segment(const char *name);
void scratch_remove_segment(const char *name);
void scratch_remove(void);
/* Removes the files and the processes of this user's dead daemons on this host. */
void scratch_remove_abandoned(void);
