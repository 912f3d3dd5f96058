/* The part of every daemon that runs ranks: the endpoint PORT_NODE, with PORT_PMI and PORT_PMIX
 * beside it. */
#pragma once

#include "base/loop.h"
#include "link/endpoint.h"
#include "tree/self.h"

struct node;

/* Returns the descriptor number at which ranks will find PMI. Call it before opening others. */
int node_reserve_descriptor(void);
struct node *node_create(const struct self *identity, int pmi_fd, struct transport transport,
                         struct error *error);
/* For a node that has no jobs, and has left. */
void node_destroy(struct node *node);
/* For the transport to deliver to. */
struct endpoint *node_endpoint(const struct node *node, uint32_t port);
/* Call it after children_reap(). */
void node_check_jobs(struct node *node);
/* Has the head end the jobs that run here, and calls `done` when they are gone or overdue. */
void node_end_jobs(struct node *node, loop_callback *done, void *context);
/* Kills every rank. `left` is called once the PMIx helper, if there is one, has gone. */
void node_leave(struct node *node, void (*left)(void));
