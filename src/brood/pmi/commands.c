#include "pmi/commands.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/layout.h"
#include "pmi/barrier.h"
#include "pmi/client.h"
#include "pmi/spawn.h"
#include "pmi/topology_file.h"

/* It may come more than once: MPI sessions repeat the whole handshake. */
static void do_init(struct pmi_client *client, const struct pmi_request *request)
{
    const struct pmi_events *events = client->job->events;
    bool supported = text_equal(pmi_field(request, "pmi_version"), "1");
    pmi_reply(client, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=%d", !supported);
    if (!supported) {
        events->notice(client->rank, "asks for PMI-2, but brood speaks PMI-1 and PMIx");
        return;
    }
    client->initialised = true;
    events->reached(client->rank, STAGE__IN_PMI);
}

static void do_finalize(struct pmi_client *client, const struct pmi_request *request)
{
    client->job->events->reached(client->rank, STAGE__FINALIZED);
    pmi_reply(client, "cmd=finalize_ack rc=0");
}

static void do_abort(struct pmi_client *client, const struct pmi_request *request)
{
    int code = (int)strtol(pmi_field(request, "exitcode"), NULL, 10);
    client->job->events->aborted(client->rank, code, "");
}

static void do_get_maxes(struct pmi_client *client, const struct pmi_request *request)
{
    pmi_reply(client, "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024");
}

static void do_get_appnum(struct pmi_client *client, const struct pmi_request *request)
{
    const AppSpan *span = layout_span_of(client->job->launch->layout, pmi_proc(client).rank);
    pmi_reply(client, "cmd=appnum rc=0 appnum=%u", span->app);
}

static void do_get_kvsname(struct pmi_client *client, const struct pmi_request *request)
{
    pmi_reply(client, "cmd=my_kvsname rc=0 kvsname=%s", client->job->name);
}

static void do_get_universe_size(struct pmi_client *client, const struct pmi_request *request)
{
    pmi_reply(client, "cmd=universe_size rc=0 size=%u", client->job->launch->universe);
}

static void do_put(struct pmi_client *client, const struct pmi_request *request)
{
    kvs_put(&client->job->kvs, pmi_field(request, "key"), pmi_field(request, "value"));
    pmi_reply(client, "cmd=put_result rc=0");
}

static void do_get(struct pmi_client *client, const struct pmi_request *request)
{
    const char *key = pmi_field(request, "key");
    if (text_equal(key, "PMI_hwloc_xmlfile"))
        pmi_send_topology(client);
    else
        pmi_reply_value(client, kvs_get(&client->job->kvs, key));
}

static void do_barrier(struct pmi_client *client, const struct pmi_request *request)
{
    pmi_enter_barrier(client);
}

static void do_publish(struct pmi_client *client, const struct pmi_request *request)
{
    Proc publisher = pmi_proc(client);
    char *port = pmi_field(request, "port");
    Name *name = PB(name, .key = pmi_field(request, "service"),
                    .value = {strlen(port), (uint8_t *)port}, .publisher = &publisher);
    pmi_ask_head(client, PB(publish, .names = &name, .n_names = 1), "publish_result");
}

static void do_lookup(struct pmi_client *client, const struct pmi_request *request)
{
    Proc asker = pmi_proc(client);
    char *key = pmi_field(request, "service");
    pmi_ask_head(client, PB(lookup, .keys = &key, .n_keys = 1, .asker = &asker), "lookup_result");
}

static void do_unpublish(struct pmi_client *client, const struct pmi_request *request)
{
    Proc publisher = pmi_proc(client);
    char *key = pmi_field(request, "service");
    pmi_ask_head(client, PB(unpublish, .keys = &key, .n_keys = 1, .publisher = &publisher),
                 "unpublish_result");
}

void pmi_serve(struct pmi_client *client, const struct pmi_request *request)
{
    static const struct {
        const char *name;
        void (*serve)(struct pmi_client *client, const struct pmi_request *request);
    } commands[] = {
        {"get", do_get},
        {"put", do_put},
        {"barrier_in", do_barrier},
        {"init", do_init},
        {"finalize", do_finalize},
        {"abort", do_abort},
        {"get_maxes", do_get_maxes},
        {"get_appnum", do_get_appnum},
        {"get_my_kvsname", do_get_kvsname},
        {"get_universe_size", do_get_universe_size},
        {"publish_name", do_publish},
        {"lookup_name", do_lookup},
        {"unpublish_name", do_unpublish},
        {"spawn", pmi_take_spawn_block},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(request->command, commands[i].name)) {
            commands[i].serve(client, request);
            return;
        }
    }
    pmi_reply(client, "cmd=error rc=1 msg=unknown_command");
}
