/* The marks that a tool's spawn asks to have before each line of output, as `prun --output` does.
 */
#pragma once

#include "brood-pmix/values.h"

struct tags {
    bool name, rank, time;
    bool merge; /* stderr into stdout */
};

/* A copy of the bytes with the marks. `in_line` is whether the stream's last line is still open. */
struct blob *tags_apply(struct tags tags, const pmix_proc_t *source, Channel channel,
                        const struct blob *bytes, bool in_line);
