/* A real job of two ranks on this host alone, for `brood doctor`. */
#pragma once

#include "base/error.h"

/* Runs the program of this name from libexec. The error has the job's first message. */
bool doctor_trial(const char *client, struct error *error);
