/* What the files of the PMI server share. */
#pragma once

#include "base/containers.h"
#include "base/loop.h"
#include "link/endpoint.h"
#include "pmi/events.h"
#include "pmi/kvs.h"
#include "pmi/request.h"

struct pmi_server {
    struct endpoint *endpoint;
    const char *unique;
    struct {
        uint32_t key;
        struct pmi_job *value;
    } * jobs; /* only those that have spoken PMI */
    enum {
        TOPOLOGY_UNASKED,
        TOPOLOGY_BEING_MADE,
        TOPOLOGY_DONE
    } topology;
    char *topology_path; /* once done: NULL if there is no file */
};

struct pmi_client {
    struct pmi_job *job;
    struct rank *rank;
    int fd;
    struct loop_event *readable;
    char *input;
    bool initialised, in_barrier, in_ring, awaits_topology;
    /* If its last request was of PMI-2: the reply's command, and its `thrid` or NULL. */
    char *response, *thread;
    bool has_exited;
    char *awaited_attribute; /* of its node */
    uint64_t request;        /* to the head */
    struct pmi_spawn *spawn;
};

struct pmi_job {
    struct pmi_server *server;
    const Launch *launch;
    uint32_t host;
    const uint32_t *ranks;
    uint32_t count;
    struct pmi_client *clients;
    const struct pmi_events *events;

    struct arena arena;
    char *name;
    struct kvs kvs, node_attributes;
    char **segments;
    uint32_t *dead; /* ranks, on any host */
    bool used;
    uint32_t in_barrier;
    uint32_t exited; /* ranks that have left after init: no barrier waits for them */
    bool barrier_sent;
};
