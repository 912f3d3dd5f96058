/* Moves the helper onto libpmix's event loop. */
#include <dlfcn.h>

#include "base/text.h"
#include "brood-pmix/internals/private.h"

struct delayed {
    struct loop_event *timer;
    loop_callback *callback;
    void *context;
};

const struct interceptors *intercept;
static void (*on_start)(void);

/* Private structures change in most releases, even in one series, but not between these two. */
static bool is_twin(long version)
{
    return version == 0x050007 || version == 0x050008;
}

static long numeric_version(const char *text)
{
    long version = 0;
    for (int i = 0; i < 3; i++) {
        uint32_t part = 0;
        text += strcspn(text, "0123456789");
        text_take_number(&text, UINT8_MAX, &part);
        version = version << 8 | part;
    }
    return version;
}

static char *version_text(long version)
{
    return xprintf("%ld.%ld.%ld", version >> 16, version >> 8 & UINT8_MAX, version & UINT8_MAX);
}

void internals_check_version(void)
{
    const char *name = PMIx_Get_version();
    long built = PMIX_VERSION_MAJOR << 16 | PMIX_VERSION_MINOR << 8 | PMIX_VERSION_RELEASE;
    long loaded = numeric_version(name);
    Dl_info library = {.dli_fname = "this host"};
    dladdr(name, &library);
    if (loaded != built && !(is_twin(loaded) && is_twin(built)))
        die("brood was built for libpmix %s, but %s has %s; install the former, or build it again",
            version_text(built), library.dli_fname, version_text(loaded));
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
    loop_event_destroy(delayed->timer);
    free(delayed);
}

/* libevent looks at its timers only when no event is left that another has activated. */
void after_libpmix(loop_callback *callback, void *context)
{
    struct delayed *delayed = NEW(struct delayed);
    *delayed = (struct delayed){loop_timer(run_delayed, delayed), callback, context};
    loop_event_after(delayed->timer, 0);
}
