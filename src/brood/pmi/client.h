/* One rank's connection: its replies, and its requests to the head. */
#pragma once

#include "pmi/state.h"

Proc pmi_proc(const struct pmi_client *client);
void pmi_reply(struct pmi_client *client, const char *format, ...) PRINTF(2, 3);
/* Replies to a get; NULL stands for a missing key. */
void pmi_reply_value(struct pmi_client *client, const char *value);
/* `awaited` is the command with which the rank expects the reply. */
void pmi_ask_head(struct pmi_client *client, const void *body, const char *awaited);
