/* Bindings to CPUs that the user lists by number. Pure, like cpu_choice.h. */
#pragma once

#include "topology/cpu_choice.h"

/* The threads of the cores or hwthreads in mapping->cores, in the order written there. */
struct cpu_list cpu_lists_of_cores(struct arena *arena, const struct cpu_table *table,
                                   const Mapping *mapping);
/* A growing array of mapping->rank_cpus, less the CPUs and whole entries that the table lacks. */
struct cpu_list *cpu_lists_of_ranks(struct arena *arena, const struct cpu_table *table,
                                    const Mapping *mapping);
