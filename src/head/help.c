#include "head/help.h"

#include <string.h>

#include "base/text.h"
#include "head/routing.h"
#include "tree/router.h"

enum {
    /* Past this many kinds, each message is shown. */
    MOST_KINDS = 1000
};

void help_take(const struct frame *frame)
{
    const Help *help = frame->envelope->help;
    struct job *job = help->proc ? job_find(help->proc->job) : NULL;
    answer_ok(frame);
    if (!job || !job->family->root->unfinished || !*help->text)
        return;
    struct family *family = job->family;
    if (!family->helps)
        sh_new_strdup(family->helps);
    struct help_kind *kind = shgetp_null(family->helps, help->key);
    if (kind) {
        kind->value++;
        return;
    }
    if (shlen(family->helps) < MOST_KINDS)
        shput(family->helps, help->key, 0);
    bool ends_line = help->text[strlen(help->text) - 1] == '\n';
    char *text = xprintf("%s%s", help->text, ends_line ? "" : "\n");
    routing_write_for_rank(job, help->proc->rank, frame->letter.from.daemon, text);
    free(text);
}

void help_sum_up(struct family *family)
{
    for (ptrdiff_t i = 0; i < shlen(family->helps); i++) {
        uint32_t more = family->helps[i].value;
        if (more)
            job_notice(family->root, "job %u: the message %s came %u more time%s", family->root->id,
                       family->helps[i].key, more, text_plural(more));
    }
    shfree(family->helps);
}
