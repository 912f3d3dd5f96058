#include "brood-pmix/tools.h"

#include <unistd.h>

#include "brood-pmix/events.h"
#include "brood-pmix/shutdown.h"
#include "brood-pmix/uplink.h"
#include "brood-pmix/values.h"

enum {
    BATCH_COST = 64 << 10,
};

static LIST_HEAD(, tool) tools;
static uint32_t end_watcher; /* of every job's end, while a tool is connected */

static void drop_first_output(struct tool *tool)
{
    struct queued_output *output = STAILQ_FIRST(&tool->queue);
    STAILQ_REMOVE_HEAD(&tool->queue, entry);
    blob_release(output->bytes);
    free(output);
}

/* libpmix's own queue has no limit, so it is given a little, and only when it is empty. */
static void on_writable(void *context)
{
    struct tool *tool = context;
    if (!peer_is_drained(tool->peer))
        return;
    if (tool->pauses || STAILQ_EMPTY(&tool->queue)) {
        loop_event_enable(tool->writable, false);
        return;
    }
    for (uint64_t cost = 0; cost < BATCH_COST && !STAILQ_EMPTY(&tool->queue);) {
        const struct queued_output *output = STAILQ_FIRST(&tool->queue);
        cost += output_cost(blob_length(output->bytes));
        output->deliver(tool, output);
        drop_first_output(tool);
    }
}

void tool_enqueue(struct tool *tool, const struct queued_output *output)
{
    struct queued_output *copy = NEW(struct queued_output);
    *copy = *output;
    blob_hold(copy->bytes);
    STAILQ_INSERT_TAIL(&tool->queue, copy, entry);
    loop_event_enable(tool->writable, true);
}

void tool_pause(struct tool *tool)
{
    tool->pauses++;
}

void tool_resume(struct tool *tool)
{
    tool->pauses--;
    loop_event_enable(tool->writable, true);
}

uint32_t tools_new_watcher(void)
{
    static uint32_t last;
    return ++last;
}

struct tool *tools_find(const struct pmix_peer_t *peer)
{
    struct tool *tool;
    LIST_FOREACH (tool, &tools, entry)
        if (tool->peer == peer)
            break;
    return tool;
}

struct tool *tools_find_by_fd(int fd)
{
    struct tool *tool;
    LIST_FOREACH (tool, &tools, entry)
        if (tool->fd == fd)
            break;
    return tool;
}

void tools_add(struct pmix_peer_t *peer, const pmix_proc_t *name, int fd)
{
    if (tools_find(peer))
        return;
    if (LIST_EMPTY(&tools)) {
        end_watcher = tools_new_watcher();
        endpoint_send(uplink, HEAD, PB(watch, .watcher = end_watcher), NULL);
    }
    struct tool *tool = NEW(struct tool);
    *tool = (struct tool){.peer = peer,
                          .name = *name,
                          .fd = fd,
                          .writable = loop_watch_fd(fd, EV_WRITE, on_writable, tool)};
    STAILQ_INIT(&tool->queue);
    LIST_INSERT_HEAD(&tools, tool, entry);
    /* It may have output to read, and if it finalizes as its server goes, it waits for 5 s. */
    shutdown_hold();
}

void tool_destroy(struct tool *tool)
{
    LIST_REMOVE(tool, entry);
    while (!STAILQ_EMPTY(&tool->queue))
        drop_first_output(tool);
    loop_event_destroy(tool->writable);
    free(tool);
    shutdown_release();
    if (LIST_EMPTY(&tools))
        endpoint_send(uplink, HEAD, PB(unwatch, .watcher = end_watcher), NULL);
}

static void raise_job_end(struct tool *tool, const struct queued_output *output)
{
    events_raise_job_end(&tool->name, output->job, output->detail);
}

bool tools_take_ended(const Ended *ended)
{
    struct tool *tool;
    if (ended->watcher != end_watcher)
        return false;
    LIST_FOREACH (tool, &tools, entry)
        tool_enqueue(tool, &(struct queued_output){.deliver = raise_job_end,
                                                   .job = ended->job,
                                                   .detail = ended->status});
    return true;
}

/* A tool keeps a name that it has chosen. The others' names differ between daemons and helpers. */
static void on_tool_connected(pmix_info_t *infos, size_t count, pmix_tool_connection_cbfunc_t done,
                              void *context)
{
    static unsigned named;
    const char *chosen = info_text(info_find(infos, count, PMIX_NSPACE));
    char *given = xprintf("%s-tool-%u-%d-%u", setup->unique, setup->daemon, getpid(), ++named);
    pmix_proc_t name;
    PMIX_LOAD_PROCID(&name, chosen ? chosen : given,
                     info_number(info_find(infos, count, PMIX_RANK)));
    free(given);
    /* A program that was started without a launcher comes this way to be the rank of its job. */
    Proc rank = proc_from_pmix(&name);
    if (rank.job && internals_connect_as_rank(context))
        endpoint_send(uplink, LOCAL(PORT_NODE), PB(reached, .proc = &rank, .stage = STAGE__IN_PMIX),
                      NULL);
    done(PMIX_SUCCESS, &name, context);
}

void tools_serve(pmix_server_module_t *module)
{
    module->tool_connected = on_tool_connected;
}
