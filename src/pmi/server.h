/* Serves PMI-1 to the ranks of a job on this daemon, over one socket each. It is the endpoint
 * PORT_PMI, and leaves spawns, names and barriers across hosts to the head. */
#pragma once

#include "base/error.h"
#include "schema/schema.h"

struct pmi_job;

/* `local` counts the job's ranks on this daemon from 0. */
struct pmi_events {
    void (*reached)(void *context, uint32_t local, Stage stage);
    void (*aborted)(void *context, uint32_t local, int code);
    /* Something that the user should hear. */
    void (*notice)(void *context, uint32_t local, const char *text);
    /* The folder that the rank is in, where its children start. */
    const char *(*folder)(void *context, uint32_t local, struct arena *arena);
};

/* Borrows the launch, and the ranks of its host number `host`. */
struct pmi_job *pmi_job_create(const Launch *launch, uint32_t host, const uint32_t *ranks,
                               const struct pmi_events *events, void *context);
void pmi_job_destroy(struct pmi_job *job);

/* Takes our end of a rank's socket. */
void pmi_rank_connect(struct pmi_job *job, uint32_t local, int fd);
/* Serves what the rank has sent last, and closes its socket. */
void pmi_rank_exited(struct pmi_job *job, uint32_t local);

/* The barrier that some ranks wait in, or NULL. */
Waiting *pmi_job_waiting(const struct pmi_job *job, struct arena *arena);
