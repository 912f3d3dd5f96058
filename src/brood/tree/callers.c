#include "tree/callers.h"

#include "base/containers.h"
#include "base/loop.h"
#include "base/random.h"
#include "tree/self.h"

struct caller {
    struct link *link;
    struct loop_event *deadline;
    void (*has_password)(struct caller *caller, const char *password);
    char *host; /* NULL until its Hello */
    char challenge[PROOF_SIZE];
};

static struct {
    char *key;
    struct caller *value;
} * by_challenge;

const char *caller_host(const struct caller *caller)
{
    return caller->host;
}

struct link *caller_accept(struct caller *caller)
{
    struct link *link = caller->link;
    if (*caller->challenge)
        (void)shdel(by_challenge, caller->challenge);
    loop_event_destroy(caller->deadline);
    free(caller->host);
    free(caller);
    return link;
}

void caller_drop(struct caller *caller)
{
    link_destroy(caller_accept(caller));
}

static void on_frame(void *context, struct frame *frame)
{
    struct caller *caller = context;
    Envelope__BodyCase kind = frame->envelope->body_case;
    if (kind == ENVELOPE__BODY_PING)
        return;
    if (kind != ENVELOPE__BODY_HELLO || caller->host) {
        caller_drop(caller);
        return;
    }
    const Hello *hello = frame->envelope->hello;
    caller->host = xstrdup(hello->host);
    if (*hello->password) {
        caller->has_password(caller, hello->password);
        return;
    }
    random_hex(caller->challenge, sizeof caller->challenge);
    shput(by_challenge, caller->challenge, caller);
    link_send(caller->link, &(struct message){.body = PB(welcome, .challenge = caller->challenge)});
}

static void on_closed(void *context, const char *reason)
{
    caller_drop(context);
}

static void on_deadline(void *context)
{
    caller_drop(context);
}

void callers_take(struct stream *stream,
                  void (*has_password)(struct caller *caller, const char *password))
{
    static const struct link_handlers handlers = {on_frame, on_closed};
    struct caller *caller = NEW(struct caller);
    caller->link = link_create(stream, &handlers, caller);
    caller->has_password = has_password;
    caller->deadline = loop_timer(on_deadline, caller);
    loop_event_after(caller->deadline, self.dvm->start_timeout_ms);
}

struct caller *callers_find(const char *challenge)
{
    return shget(by_challenge, challenge);
}
