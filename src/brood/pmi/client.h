/* One rank's connection: its replies, and its requests to the head. */
#pragma once

#include "pmi/state.h"

struct pmi_command {
    const char *name;
    void (*serve)(struct pmi_client *client, const struct pmi_request *request);
};

Proc pmi_proc(const struct pmi_client *client);
/* `commands` end with one that has no name. False if the request is none of them. */
bool pmi_dispatch(const struct pmi_command *commands, struct pmi_client *client,
                  const struct pmi_request *request);

/* A line of PMI-1. */
void pmi_reply(struct pmi_client *client, const char *format, ...) PRINTF(2, 3);
/* Makes the next reply that to this request of PMI-2, or with NULL one of PMI-1. */
void pmi2_expect_reply(struct pmi_client *client, const struct pmi_request *request);
/* `fields` are as for pmi2_format(). */
void pmi2_reply(struct pmi_client *client, const char *const *fields);
/* The same for a success. */
#define PMI2_REPLY(client, ...) pmi2_reply(client, (const char *[]){"rc", "0", __VA_ARGS__, NULL})

/* These two are for both versions. `command` is that of the reply in PMI-1. */
void pmi_reply_result(struct pmi_client *client, const char *command, bool ok);
/* To a get; NULL stands for a missing key. */
void pmi_reply_value(struct pmi_client *client, const char *value);

/* `on_reply` gets the client as its context. */
void pmi_ask_head(struct pmi_client *client, const void *body, frame_handler *on_reply);
