/* Serves PMI-1 and PMI-2 to the ranks of a job on this daemon, over one socket each. It is the
 * endpoint PORT_PMI, and leaves spawns, names and barriers across hosts to the head. */
#pragma once

#include "base/error.h"
#include "link/endpoint.h"
#include "pmi/events.h"
#include "schema/schema.h"
#include "tree/self.h"

struct pmi_server;
struct pmi_job;

struct pmi_server *pmi_server_create(const struct self *identity, struct transport transport);
/* For one without jobs. */
void pmi_server_destroy(struct pmi_server *server);
struct endpoint *pmi_server_endpoint(const struct pmi_server *server);

/* Borrows the launch, and the ranks of its host number `host`. */
struct pmi_job *pmi_job_create(struct pmi_server *server, const Launch *launch, uint32_t host,
                               const uint32_t *ranks, const struct pmi_events *events);
void pmi_job_destroy(struct pmi_job *job);

/* Takes our end of a rank's socket. */
void pmi_rank_connect(struct pmi_job *job, uint32_t local, struct rank *rank, int fd);
/* Serves what the rank has sent last, and closes its socket. */
void pmi_rank_exited(struct pmi_job *job, uint32_t local);
/* For a rank on any host, in a job that goes on without it. */
void pmi_rank_died(struct pmi_job *job, uint32_t rank);
