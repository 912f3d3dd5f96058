#include "head/torch.h"

#include <arpa/inet.h>

#include "head/jobs.h"
#include "head/node_replies.h"
#include "model/common_network.h"
#include "model/layout.h"

static char *text_of(struct arena *arena, ProtobufCBinaryData address)
{
    char *text = arena_alloc(arena, INET6_ADDRSTRLEN);
    int family = address.len == sizeof(struct in6_addr) ? AF_INET6 : AF_INET;
    inet_ntop(family, address.data, text, INET6_ADDRSTRLEN);
    return text;
}

/* In the order of the layout. */
static const HostAddresses **sort_replies(struct node_replies *replies, const struct job *job)
{
    size_t count = arrlenu(job->run->nodes);
    const HostAddresses **hosts = ARENA_ARRAY(&replies->arena, const HostAddresses *, count);
    FOR_EACH (frame, replies->frames)
        hosts[job_node_of(job, (*frame)->message.from.daemon) - job->run->nodes] =
            (*frame)->envelope->reply->addresses;
    return hosts;
}

static void choose(struct node_replies *replies, const struct job *job, MasterAddress *choice)
{
    struct arena *arena = &replies->arena;
    const Layout *layout = job->run->launch.layout;
    const HostAddresses **hosts = sort_replies(replies, job);
    uint32_t master = layout_host_of(layout, 0);
    const HostAddress **chosen = common_network_choose(arena, hosts, layout->n_hosts, master);
    choice->port = hosts[master]->port;
    choice->address = chosen[master] ? text_of(arena, chosen[master]->address) : "127.0.0.1";
    for (size_t i = 0; i < layout->n_hosts; i++)
        PB_APPEND(arena, choice, interfaces,
                  chosen[i]        ? chosen[i]->interface
                  : chosen[master] ? ""
                                   : "lo");
    if (!choice->port)
        choice->failure = arena_printf(arena, "%s has no free port for MASTER_PORT",
                                       layout_host_name(arena, layout, master));
}

static void on_replies(struct node_replies *replies)
{
    struct job *job = job_find(replies->head, replies->job);
    if (!job || !job->run)
        return;
    MasterAddress *choice = PB(master_address, .job = job->id);
    if (*replies->silent_hosts)
        choice->failure =
            arena_printf(&replies->arena, "--torch needs the address of %s", replies->silent_hosts);
    else
        choose(replies, job, choice);
    job_tell_nodes(job, choice);
}

void torch_choose_master(struct job *job)
{
    uint32_t *daemons = NULL;
    FOR_EACH (node, job->run->nodes)
        arrput(daemons, node->daemon);
    /* A host that does not reply is lost in the end, which makes its reply an error. */
    node_replies_collect((struct node_replies){job->head, .job = job->id},
                         PB(get_addresses, .job = job->id), daemons, UINT32_MAX, on_replies);
}
