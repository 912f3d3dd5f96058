#include "head/help.h"

#include <string.h>

#include "base/text.h"
#include "head/output.h"

enum {
    /* Past this many kinds, each message is shown. */
    MOST_KINDS = 1000
};

void help_take(struct head *head, struct frame *frame)
{
    const Help *help = frame->envelope->help;
    struct job *job = help->proc ? job_find(head, help->proc->job) : NULL;
    reply_ok(head->endpoint, frame);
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
    if (*help->key && shlen(family->helps) < MOST_KINDS)
        shput(family->helps, help->key, 0);
    bool ends_line = help->text[strlen(help->text) - 1] == '\n';
    char *text = xprintf("%s%s", help->text, ends_line ? "" : "\n");
    output_write_for_rank(job, help->proc->rank, frame->message.from.daemon,
                          help->to_stdout ? CHANNEL__STDOUT : CHANNEL__STDERR, text);
    free(text);
}

void help_sum_up(struct family *family)
{
    for (ptrdiff_t i = 0; i < shlen(family->helps); i++) {
        uint32_t more = family->helps[i].value;
        char *text = xprintf("The message %s came %u more time%s.\n", family->helps[i].key, more,
                             text_plural(more));
        if (more)
            output_write_for_rank(family->root, 0, family->origin, CHANNEL__STDERR, text);
        free(text);
    }
    shfree(family->helps);
}
