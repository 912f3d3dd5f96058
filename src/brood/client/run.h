/* What the commands that start jobs share. */
#pragma once

#include "client/invocation.h"

/* Fills in what a job takes over from this process: its umask, its limits and, for a job that this
 * command will own, its terminal. */
void complete_context(Context *context, const Format *format, bool owned);
/* `brood run`. `here` becomes Submit.here. */
int run_job(struct invocation *invocation, bool here);
