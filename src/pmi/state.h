/* What the files of the PMI server share. */
#pragma once

#include "base/loop.h"
#include "link/frame.h"
#include "pmi/kvs.h"
#include "pmi/request.h"
#include "pmi/server.h"

struct pmi_client {
    struct pmi_job *job;
    int fd;
    struct trigger *readable;
    char *input;
    bool initialised, in_barrier, awaits_topology;
    /* While the head is asked: the command with which the rank expects the answer. */
    const char *awaited;
    struct pmi_spawn *spawn;
};

struct pmi_job {
    const Launch *launch;
    uint32_t host;
    const uint32_t *ranks;
    uint32_t count;
    struct pmi_client *clients;
    const struct pmi_events *events;
    void *context;

    struct arena arena;
    char *name;
    struct kvs kvs;
    bool used;
    uint32_t in_barrier;
    uint32_t excused; /* ranks that have left after init: no barrier waits for them */
    bool barrier_sent;
};

uint32_t pmi_local(const struct pmi_client *client);
void pmi_reply(struct pmi_client *client, const char *format, ...) PRINTF(2, 3);

/* In commands.c. */
void pmi_serve(struct pmi_client *client, const struct pmi_request *request);
void pmi_take_answer(struct pmi_client *client, const struct frame *frame);
/* Answers a get; NULL stands for a missing key. */
void pmi_reply_value(struct pmi_client *client, const char *value);
Proc pmi_proc(const struct pmi_client *client);
/* `awaited` is the command with which the rank expects the answer. */
void pmi_ask_head(struct pmi_client *client, const void *body, const char *awaited);

/* In spawn.c. */
void pmi_take_spawn_block(struct pmi_client *client, const struct pmi_request *block);
void pmi_forget_spawn(struct pmi_client *client);

/* In server.c. */
void pmi_job_begin_use(struct pmi_job *job);
void pmi_enter_barrier(struct pmi_client *client);
void pmi_send_topology(struct pmi_client *client);
