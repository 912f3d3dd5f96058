/* Sends one request to many nodes, and collects their replies. */
#pragma once

#include "head/records.h"

struct node_replies {
    struct head *head;
    struct frame *request;    /* the command's, or NULL */
    uint32_t job;             /* the one that it is about, or 0 */
    struct frame **frames;    /* a growing array; some may be errors */
    const char *silent_hosts; /* those that sent none in time, or an error; "" if there are none */
    struct arena arena;
};

/* All of it ends with the call. */
typedef void node_replies_callback(struct node_replies *replies);

/* `about` has the first three members. Takes over the growing array of daemons. */
void node_replies_collect(struct node_replies about, const void *body, uint32_t *daemons,
                          uint32_t timeout_ms, node_replies_callback *done);
void node_replies_destroy(struct head *head);
