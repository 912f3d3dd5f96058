/* Reads the requests of PMI-1, the line protocol of MPICH and its relatives. Pure.
 *
 * A request is a line, `cmd=put kvsname=N key=K value=V`, or for a spawn a block of lines from
 * `mcmd=spawn` to `endcmd`, each KEY=VALUE. Nothing is escaped. */
#pragma once

#include "base/error.h"
#include "schema/schema.h"

enum {
    MAX_PMI_REQUEST = 4 << 20
};

struct pmi_request {
    const char *command;
    Pair **fields;
    size_t n_fields;
};

/* Returns how many bytes the first request takes, or 0 if it is not whole yet. */
size_t pmi_request_parse(struct arena *arena, const char *bytes, size_t length,
                         struct pmi_request *request);
/* The value of a field, or "" if it is missing. */
char *pmi_field(const struct pmi_request *request, const char *key);

/* Adds the program of one spawn block to the job. */
bool pmi_spawn_add(struct arena *arena, JobSpec *spec, const char *cwd,
                   const struct pmi_request *block, struct error *error);
bool pmi_spawn_is_last(const struct pmi_request *block);
