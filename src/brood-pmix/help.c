#include "brood-pmix/help.h"

#include <arpa/inet.h>
#include <string.h>
#include <syslog.h>

#include "base/text.h"
#include "base/work.h"
#include "brood-pmix/uplink.h"
#include "brood-pmix/values.h"

/* Later versions of libpmix define them. */
#ifndef PMIX_LOG_KEY
#define PMIX_LOG_KEY "pmix.log.key"
#define PMIX_LOG_VAL "pmix.log.val"
#endif

struct log_message {
    const char *file, *topic, *text;
};

static struct log_message read_version_5(const struct log_request *log)
{
    return (struct log_message){
        info_text(info_find(log->directives, log->directive_count, PMIX_LOG_KEY)),
        info_text(info_find(log->directives, log->directive_count, PMIX_LOG_VAL)),
        info_text(info_find(log->data, log->data_count, PMIX_LOG_STDERR))};
}

/* A string is packed as its size in 32 bits, its bytes and a NUL. What lies between two of them
 * depends on how Open MPI was configured, and is passed over. */
static const char *next_string(pmix_byte_object_t *rest)
{
    for (uint32_t size; rest->size > sizeof size; rest->bytes++, rest->size--) {
        memcpy(&size, rest->bytes, sizeof size);
        size = ntohl(size);
        char *text = rest->bytes + sizeof size;
        if (size > 1 && size <= rest->size - sizeof size && strnlen(text, size) == size - 1) {
            *rest = (pmix_byte_object_t){text + size, rest->size - sizeof size - size};
            return text;
        }
    }
    return NULL;
}

static struct log_message read_version_4(const pmix_info_t *packed)
{
    struct log_message message = {0};
    if (packed->value.type == PMIX_BYTE_OBJECT) {
        pmix_byte_object_t rest = packed->value.data.bo;
        message.file = next_string(&rest);
        message.topic = next_string(&rest);
        message.text = next_string(&rest);
    }
    return message;
}

/* The rank waits until the head has the message, so that it is shown before that of an abort. */
static void on_shown(void *request, struct frame *reply)
{
    request_reply(request, reply_failure(reply) ? PMIX_ERROR : PMIX_SUCCESS, NULL);
}

static void write_to_syslog(void *line)
{
    syslog(LOG_USER | LOG_NOTICE, "%s", (char *)line);
    free(line);
}

static bool is_for_syslog(const char *key)
{
    return text_equal(key, PMIX_LOG_SYSLOG) || text_equal(key, PMIX_LOG_LOCAL_SYSLOG) ||
           text_equal(key, PMIX_LOG_GLOBAL_SYSLOG);
}

/* False if brood has no such channel. */
static bool log_to(const pmix_info_t *channel, const pmix_proc_t *source)
{
    Proc proc = proc_from_pmix(source);
    char *text = (char *)info_text(channel);
    bool to_stdout = text_equal(channel->key, PMIX_LOG_STDOUT);
    if (text && is_for_syslog(channel->key)) {
        work_start(write_to_syslog, NULL, xprintf("%s.%u: %s", source->nspace, source->rank, text));
        return true;
    }
    return text && proc.job && (to_stdout || text_equal(channel->key, PMIX_LOG_STDERR)) &&
           endpoint_send(uplink, HEAD,
                         PB(help, .proc = &proc, .text = text, .to_stdout = to_stdout), NULL);
}

/* When refused, Open MPI 5 writes to the rank's own stderr. */
static void take_plain_log(struct peer_request *request, const struct log_request *log)
{
    bool once = info_is_true(info_find(log->directives, log->directive_count, PMIX_LOG_ONCE));
    bool logged = false;
    for (size_t i = 0; i < log->data_count && !(once && logged); i++)
        logged |= log_to(&log->data[i], &log->source);
    request_reply(request, logged ? PMIX_SUCCESS : PMIX_ERR_NOT_SUPPORTED, NULL);
}

void help_take_log(struct peer_request *request, const struct log_request *log)
{
    const pmix_info_t *packed = info_find(log->data, log->data_count, PMIX_LOG_MSG);
    struct log_message message = packed ? read_version_4(packed) : read_version_5(log);
    Proc proc = proc_from_pmix(&log->source);
    if (!proc.job || !message.file || !message.topic || !message.text) {
        take_plain_log(request, log);
        return;
    }
    /* All fatal errors share one topic, and the first to come may only be the effect of another. */
    const char *class = strstr(message.text, " MPI_ERR_");
    char *key = xprintf("%s / %s%.*s", message.file, message.topic,
                        class ? (int)strcspn(class, ":\n") : 0, class ? class : "");
    uplink_request(HEAD, PB(help, .proc = &proc, .key = key, .text = (char *)message.text), NULL,
                   on_shown, request);
    free(key);
}

void help_explain(const Proc *caller, const char *reason)
{
    if (!caller->job) {
        say("%s", reason);
        return;
    }
    char *key = xprintf("'%s'", reason);
    char *text = xprintf("brood: job %u, rank %u: %s", caller->job, caller->rank, reason);
    endpoint_send(uplink, HEAD, PB(help, .proc = (Proc *)caller, .key = key, .text = text), NULL);
    free(key);
    free(text);
}

bool help_check_size(const Proc *caller, const char *call, const void *body, size_t payload_length)
{
    struct error error;
    if (message_fits(body, payload_length, &error))
        return true;
    error_prefix(&error, "%s has failed", call);
    help_explain(caller, error.text);
    return false;
}
