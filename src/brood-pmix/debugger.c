#include "brood-pmix/debugger.h"

#include <pmix.h>

#include "base/text.h"
#include "brood-pmix/holds.h"
#include "brood-pmix/internals.h"
#include "brood-pmix/uplink.h"

static struct call {
    struct frame *request; /* NULL unless a command waits */
    pmix_proc_t debugger;
    int fd;
    struct arena arena;
    Hold *hold;
} call;

static void finish(const struct error *failure)
{
    if (failure)
        reply_error(uplink, call.request, failure);
    else
        reply_with(uplink, call.request, PB(reply, .hold = call.hold));
    frame_release(call.request);
    arena_clear(&call.arena);
    call = (struct call){0};
}

static void on_directives(const pmix_info_t *infos, size_t count)
{
    struct error error;
    if (!call.request)
        return;
    if (holds_read(&call.arena, infos, count, &call.hold, &error))
        holds_set_debugger(&call.arena, call.hold, &call.debugger);
    else
        finish(&error);
}

void debugger_call(struct frame *request)
{
    const CallDebugger *wanted = request->envelope->call_debugger;
    if (call.request) {
        reply_errorf(uplink, request, STATUS_USAGE, "another command waits for a debugger");
        return;
    }
    pmix_proc_t name;
    PMIX_LOAD_PROCID(&name, wanted->nspace, wanted->rank);
    pmix_status_t status =
        internals_call_tool(wanted->uri, &name, on_directives, &call.debugger, &call.fd);
    if (status == PMIX_SUCCESS)
        call.request = frame_hold(request);
    else
        reply_errorf(uplink, request, STATUS_RUNTIME,
                     "cannot reach the debugger at %s ($PMIX_LAUNCHER_RNDZ_URI): %s", wanted->uri,
                     PMIx_Error_string(status));
}

bool debugger_take_release(const pmix_proc_t *source)
{
    bool awaited = call.request && text_equal(source->nspace, call.debugger.nspace);
    if (awaited)
        finish(NULL);
    return awaited;
}

void debugger_take_closing(int fd)
{
    if (call.request && fd == call.fd)
        finish(&(struct error){STATUS_RUNTIME, "the debugger has left before the launch"});
}
