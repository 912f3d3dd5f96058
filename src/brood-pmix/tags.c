#include "brood-pmix/tags.h"

#include <string.h>
#include <time.h>

#include "base/containers.h"

/* As libpmix writes them. */
static char *prefix_of(struct tags tags, const pmix_proc_t *source, Channel channel)
{
    char *prefix = NULL, date[32];
    if (tags.time && ctime_r(&(time_t){time(NULL)}, date))
        text_append(&prefix, "[%.*s]", (int)strcspn(date, "\n"), date);
    if (tags.name)
        text_append(&prefix, "[%s,%u]", source->nspace, source->rank);
    else if (tags.rank)
        text_append(&prefix, "[%u]", source->rank);
    if (prefix)
        text_append(&prefix, "<%s>: ", channel == CHANNEL__STDOUT ? "stdout" : "stderr");
    return prefix;
}

struct blob *tags_apply(struct tags tags, const pmix_proc_t *source, Channel channel,
                        const struct blob *bytes, bool in_line)
{
    char *prefix = prefix_of(tags, source, channel), *marked = NULL;
    for (const char *line = bytes->data, *end = line + bytes->length; line < end; in_line = false) {
        const char *last = memchr(line, '\n', (size_t)(end - line));
        size_t length = (size_t)((last ? last + 1 : end) - line);
        if (prefix && !in_line)
            bytes_append(&marked, prefix, arrlenu(prefix));
        bytes_append(&marked, line, length);
        line += length;
    }
    struct blob *result = blob_copy(marked, arrlenu(marked));
    arrfree(marked);
    arrfree(prefix);
    return result;
}
