/* Moves the helper onto libpmix's event loop. */
#include "base/text.h"
#include "pmix/internals/private.h"

struct delayed {
    struct trigger *timer;
    loop_callback *callback;
    void *context;
};

const struct interceptors *intercept;
static void (*on_start)(void);

void internals_check_version(void)
{
    char *series = xprintf("OpenPMIx %ld.%ld.", (long)PMIX_VERSION_MAJOR, (long)PMIX_VERSION_MINOR);
    if (!text_starts_with(PMIx_Get_version(), series))
        die("brood was built for %sx but has loaded %s: build it again", series,
            PMIx_Get_version());
    free(series);
}

static void start_on_loop(evutil_socket_t fd, short what, void *unused)
{
    loop_adopt(pmix_globals.evbase);
    connections_start();
    FOR_EACH_ITEM (receiver, &pmix_ptl_base.posted_recvs, pmix_ptl_posted_recv_t)
        if (receiver->cbfunc == pmix_server_message_handler)
            receiver->cbfunc = messages_take;
    on_start();
}

void internals_start(const struct interceptors *interceptors, void (*start)(void))
{
    intercept = interceptors;
    on_start = start;
    event_base_once(pmix_globals.evbase, -1, EV_TIMEOUT, start_on_loop, NULL, NULL);
}

static void run_delayed(void *context)
{
    struct delayed *delayed = context;
    delayed->callback(delayed->context);
    trigger_destroy(delayed->timer);
    free(delayed);
}

/* libevent looks at its timers only when no event is left that another has activated. */
void after_libpmix(loop_callback *callback, void *context)
{
    struct delayed *delayed = NEW(struct delayed);
    *delayed = (struct delayed){trigger_timer(run_delayed, delayed), callback, context};
    trigger_after(delayed->timer, 0);
}
