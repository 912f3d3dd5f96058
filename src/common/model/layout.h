/* Questions about a Layout. */
#pragma once

#include "schema/schema.h"

/* A `host` is an index below layout->n_hosts. */
uint32_t layout_daemon(const Layout *layout, size_t host);
uint32_t layout_rank_count(const Layout *layout, size_t host);
uint32_t layout_slots(const Layout *layout, size_t host);
char *layout_host_name(struct arena *arena, const Layout *layout, size_t host);
/* All of them, by index. */
const char **layout_host_names(struct arena *arena, const Layout *layout);

/* Whether they have the same hosts, in the same order. */
bool layout_same_hosts(const Layout *a, const Layout *b);

/* For each rank, the index of its host. */
uint32_t *layout_host_of_ranks(struct arena *arena, const Layout *layout);
/* The index of the daemon's host, or -1. */
int layout_find_daemon(const Layout *layout, uint32_t daemon);
/* The layout_rank_count() ranks of one host, ascending. */
uint32_t *layout_ranks_on_host(struct arena *arena, const Layout *layout, uint32_t host);
/* The index of one rank's host. */
uint32_t layout_host_of(const Layout *layout, uint32_t rank);
uint32_t layout_daemon_of(const Layout *layout, uint32_t rank);
/* The gpu_amount_devices() indexes of a rank that holds GPUs. The host's next ranks follow. */
const uint8_t *layout_gpus_of(const Layout *layout, const Mapping *mapping, uint32_t host,
                              uint32_t local_rank);
/* As HostSlots.gpus. */
int32_t layout_declared_gpus(const Layout *layout, uint32_t host);
const AppSpan *layout_span_of(const Layout *layout, uint32_t rank);
/* The NULL-terminated arguments of a rank, behind its agent and tool, with %t and %o replaced in a
 * multi-prog job. */
char **layout_argv(struct arena *arena, const JobSpec *spec, const Layout *layout, uint32_t rank);
/* PMI_process_mapping, spelt out for every rank, or NULL if it is longer than `longest`. */
char *layout_pmi_mapping(struct arena *arena, const Layout *layout, size_t longest);
/* The hosts in short, as in n[1-3],big. */
char *layout_host_summary(struct arena *arena, const Layout *layout);
