#include "head/trace.h"

#include "base/log.h"

static bool concerns(const struct job *job, struct address reader)
{
    return !job ||
           address_equal((struct address){job->family->origin, job->family->origin_port}, reader);
}

void trace(struct head *head, const struct job *job, const char *format, ...)
{
    char *line = XPRINTF_REST(format);
    log_line("%s", line);
    FOR_EACH (reader, head->trace_readers)
        if (concerns(job, *reader))
            endpoint_send(head->endpoint, *reader, PB(trace, .line = line), NULL);
    if (head->ready)
        free(line);
    else
        arrput(head->start_trace, line);
}

void trace_take(struct head *head, struct frame *request)
{
    arrput(head->trace_readers, request->message.from);
    FOR_EACH (line, head->ready ? NULL : head->start_trace)
        endpoint_send(head->endpoint, request->message.from, PB(trace, .line = *line), NULL);
}

void trace_drop_reader(struct head *head, struct address reader)
{
    for (ptrdiff_t i = arrlen(head->trace_readers) - 1; i >= 0; i--)
        if (address_equal(head->trace_readers[i], reader))
            arrdel(head->trace_readers, i);
}

void trace_destroy(struct head *head)
{
    FOR_EACH (line, head->start_trace)
        free(*line);
    arrfree(head->start_trace);
    arrfree(head->trace_readers);
}
