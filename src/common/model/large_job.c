#include "model/large_job.h"

#include <stdlib.h>

#include "base/limits.h"
#include "base/text.h"

enum {
    LARGEST_SMALL_JOB = 2048
};

bool job_is_large(const Layout *layout)
{
    const char *setting = getenv("BROOD_LARGE_JOB");
    uint32_t largest_small;
    if (!setting || !text_take_number(&setting, MAX_RANKS, &largest_small))
        largest_small = LARGEST_SMALL_JOB;
    return layout->size > largest_small;
}
