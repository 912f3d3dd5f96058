/* A daemon's temporary files. The names are chosen before the daemon parts from its keeper, so
 * that either can remove them. */
#pragma once

#include "base/error.h"

void scratch_choose(void);
/* Makes the folder, for this user alone, unless that is done. On a disk it would be a tenth of a
 * short job's time, so it waits until it is needed. */
bool scratch_create(struct error *error);
/* In $TMPDIR, where PMIx tools look, or in /tmp if that is of no use. */
const char *scratch_folder(void);
/* In /dev/shm. It is made by whoever needs it first. */
const char *scratch_shm_folder(void);

/* Notes a segment in /dev/shm that a rank may make, so that it goes with the rest. */
void scratch_expect_segment(const char *name);
void scratch_remove_segment(const char *name);

void scratch_remove(void);
