/* Who receives a spawned job's output. Pure. */
#pragma once

#include "schema/schema.h"

#define DATA_CHANNELS (CHANNEL__STDOUT | CHANNEL__STDERR | CHANNEL__STDDIAG)
#define ALL_CHANNELS (DATA_CHANNELS | CHANNEL__NOTICE)

/* The channels of a child that go to a watcher who asked for `wanted` and gets `of_parent` of the
 * spawning job. `no_inherit` is the family's --no-inherit. */
uint32_t inherited_channels(uint32_t wanted, uint32_t of_parent, const Forwarding *request,
                            bool no_inherit);
