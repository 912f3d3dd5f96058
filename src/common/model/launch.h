/* A Launch for those who only need to know a job, not start it. */
#pragma once

#include "schema/schema.h"

/* A shallow copy. */
Launch *launch_without_environment(struct arena *arena, const Launch *launch);
